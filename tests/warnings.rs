//! Each warning fires on a mistake, and stays silent on programs that differ from it by one edit.

#![allow(clippy::disallowed_methods)]

mod common;

use common::{Ran, omp2cuda, read, root, run, write};

const PRELUDE: &str = "void *malloc(unsigned long); void free(void *); int printf(const char *, ...);\n\
    int omp_get_thread_num(void); void *omp_target_alloc(unsigned long, int); double fmax(double, double);\n";

fn translate(source: &str, options: &[&str]) -> Ran {
    let folder = common::scratch();
    write(&folder, "a.c", format!("{PRELUDE}{}\n", source.replace('@', "#pragma omp ").replace("LOOP", LOOP)));
    run(omp2cuda(&folder).args(["a.c", "-o", "/dev/null", "--split"]).args(options))
}

const LOOP: &str = "target teams distribute parallel for";

fn codes(ran: &Ran) -> Vec<&str> {
    ran.stderr.lines().filter_map(|line| line.strip_prefix("warning[")?.get(..4)).collect()
}

/// A program with one mistake. In its text, `@` stands for `#pragma omp `.
struct Mistake(&'static str, &'static str);

impl Mistake {
    /// Its message is kept as a snapshot.
    fn new(code: &'static str, name: &str, source: &'static str) -> Self {
        let ran = Self::translate(code, source);
        assert_eq!(codes(&ran), [code], "{ran}");
        let settings = common::snapshot_settings("warnings");
        settings.bind(|| insta::assert_snapshot!(format!("{code}-{name}"), ran.stderr));
        Self(code, source)
    }

    /// The advice on serial loops is left out of the tests of other warnings.
    fn translate(code: &str, source: &str) -> Ran {
        let options: &[&str] = match code {
            "W013" => &[],
            // Hoist would remove most of the copies.
            "W009" => &["--literal", "--allow", "W013"],
            _ => &["--allow", "W013"],
        };
        translate(source, options).exits(0)
    }

    #[track_caller]
    fn gives(&self, edits: &[(&str, &str)], expected: &[&str]) -> &Self {
        let edit = |source: String, (old, new): &(&str, &str)| {
            assert!(source.contains(old), "no `{old}` in\n{source}");
            source.replacen(old, new, 1)
        };
        let source = edits.iter().fold(self.1.to_owned(), edit);
        let ran = Self::translate(self.0, &source);
        assert_eq!(codes(&ran), expected, "{source}\n{ran}");
        self
    }

    #[track_caller]
    fn also(&self, old: &str, new: &str) -> &Self {
        self.gives(&[(old, new)], &[self.0])
    }

    #[track_caller]
    fn not(&self, old: &str, new: &str) -> &Self {
        self.gives(&[(old, new)], &[])
    }
}

#[test]
fn shared_counter() {
    let source = "void f(int n, int *a) {
  int j;
@LOOP map(a[:n])
  for (int i = 0; i < n; i++)
    for (j = 0; j < 4; j++) a[i] += j;
}";
    Mistake::new("W001", "inner-loop", source)
        .not("map(", "private(j) map(")
        .not("map(", "firstprivate(j) map(")
        .not("(j = 0", "(int j = 0");
}

#[test]
fn read_before_write() {
    let source = "void f(int n, int *a) {
@LOOP map(from: a[:n])
  for (int i = 0; i < n; i++) { a[i] += i; }
}";
    Mistake::new("W002", "region", source)
        .also("a[i] += i", "a[i] = a[i] * 2")
        .also("a[i] += i", "if (i > 1) a[i]++")
        .also("a[i] += i", "for (int k = 0; k < 3; k++) *(a + i) += k")
        .also("@LOOP map(from: a[:n])", "@target data map(from: a[:n])\n@LOOP")
        .not("from:", "tofrom:")
        .not("from:", "alloc:")
        .not("from:", "present, from:")
        .not("a[i] += i", "a[i] = 0; a[i] += i")
        .not("a[i] += i", "for (int k = 0; k < 3; k++) a[i] = k ? a[i] + k : 0")
        .not("a[i] += i", "for (int k = 0; k < 3; k++) if (k) a[i] += k; else a[i] = 0")
        .not("a[i] += i", "int *p = &a[i]; *p = 0; a[i] += i")
        .not("@LOOP", "@target data map(a[:n])\n@LOOP")
        .also("void f", "void f(int, int *); void g(int *b) {\n@target data map(b[:9])\n;\nf(9, b); }\nvoid f")
        .not("void f", "void f(int, int *); void g(int *b) {\n@target data map(b[:9])\nf(9, b); }\nvoid f")
        .not("void f", "void g(int *b) {\n@target enter data map(to: b[:9])\n}\nvoid f");
    let source = "int main(void) {
  int a[9] = {0}, sum = 0;
@target enter data map(alloc: a)
@LOOP reduction(+: sum)
  for (int i = 0; i < 9; i++) sum += a[i];
@target exit data map(delete: a)
  return sum;
}";
    Mistake::new("W002", "enter-data", source)
        .gives(&[("alloc:", "to:"), ("reduction", "map(from: sum) reduction")], &["W002"])
        .not("alloc:", "to:")
        .not("@LOOP", "@target update to(a)\n@LOOP")
        .not("@LOOP", "@LOOP map(always, to: a)");
}

#[test]
fn lost_changes() {
    let source = "int main(void) {
  int a[9] = {0}, b[9];
@LOOP map(to: a) map(from: b)
  for (int i = 0; i < 9; i++) { a[i] = i; b[i] = 1; }
  return a[3];
}";
    Mistake::new("W003", "read-later", source)
        .also("to: a", "alloc: a")
        .also("@LOOP map(to: a)", "@target data map(to: a)\n@LOOP")
        .not("to: a", "tofrom: a")
        .not("return a", "return b")
        .not("return", "a[3] = 0; return")
        .not("a[i] = i; b[i] = 1", "b[i] = a[i]")
        .gives(
            &[("@LOOP", "@target data map(to: a)\n{\n@LOOP"), ("  return", "@target update from(a)\n}\nreturn")],
            &[],
        );
    let source = "void f(int n, int *a, int *b) {
@LOOP map(to: a[:n]) map(b[:n])
  for (int i = 0; i < n; i++) { a[i] *= 2; }
}";
    Mistake::new("W003", "callers-data", source)
        .not("a[i] *= 2", "a[i] *= 2; b[i] = a[i]")
        .not("void f", "void g(int *c) {\n@target enter data map(to: c[:9])\n}\nvoid f");
}

#[test]
fn lost_scalar() {
    let source = "int f(int n, int *cell) {
  int total = 0;
@LOOP map(to: cell[:n])
  for (int i = 0; i < n; i++) total += cell[i];
  return total;
}";
    Mistake::new("W004", "sum", source)
        .also("LOOP", "target")
        .also("LOOP map(to: cell[:n])", "target map(to: cell[:n])\n@parallel for reduction(+: total)")
        .not("map(", "reduction(+: total) map(")
        .not("LOOP", "target map(total)")
        .not("LOOP", "target firstprivate(total)")
        .not("LOOP", "target defaultmap(firstprivate)")
        .not("LOOP", "target defaultmap(tofrom: scalar)")
        .gives(&[("LOOP", "target"), ("return", "total = 1; return")], &[]);
    let source = "void f(int *a) {
  int again = 1;
  while (again) {
@target map(a[:1])
    again = --a[0];
    a[0]--;
  }
}";
    Mistake::new("W004", "loop-condition", source).not("a[:1]", "a[:1], again").not("while (again)", "while (a[0])");
}

#[test]
fn pointer_without_section() {
    let source = "void f(int n, float *a) {
@LOOP map(a)
  for (int i = 0; i < n; i++) a[i] = i;
}";
    Mistake::new("W005", "parameter", source)
        .also("float *a", "float a[100]")
        .also("@LOOP map(a)", "@target data map(a)\n@LOOP")
        .not("map(a)", "map(a[:n])")
        .not("map(a)", "map(a, a[:n])")
        .not("map(a)", "")
        .not("@LOOP", "a = omp_target_alloc(4 * n, 0);\n@LOOP")
        .not("a[i] = i", "if (a) printf(\"set\")");
}

#[test]
fn unmapped_pointee() {
    let source = "struct vector { int n; float *data; };
void f(struct vector v) {
@LOOP map(to: v)
  for (int i = 0; i < v.n; i++) v.data[i] = i;
}";
    Mistake::new("W006", "member", source)
        .gives(
            &[("vector v)", "vector *v)"), ("to: v", "to: v[:1]"), ("v.n", "v->n"), ("v.data", "v->data")],
            &["W006"],
        )
        .not("map(to: v)", "map(to: v) map(v.data[:v.n])")
        .not("@LOOP", "@target enter data map(to: v.data[:v.n])\n@LOOP")
        .not("map(to: v)", "")
        .not("void f", "@declare mapper(struct vector w) map(w, w.data[:w.n])\nvoid f")
        .not("v.data[i] = i", "printf(\"%d\", v.n)");
    let source = "int main(void) {
  int *a = malloc(36);
@LOOP
  for (int i = 0; i < 9; i++) a[i] = i;
}";
    Mistake::new("W006", "pointer", source)
        .not("@LOOP", "@LOOP map(a[:9])")
        .not("@LOOP", "void upload(int *); upload(a);\n@LOOP")
        .not("int *a = malloc(36);", "int b[9], *a = b;\n@target data map(b)");
    let source = "int main(void) {
  int cells[9] = {0}, sum;
  struct { int n; int *cells; } grid = {9, cells};
@target map(to: grid) map(from: sum)
  sum = grid.cells[1];
  return sum;
}";
    Mistake::new("W006", "local-struct", source).not("to: grid", "to: grid, cells");
    let source = "void f(int n, int **rows) {
@LOOP map(rows[:n])
  for (int i = 0; i < n; i++) rows[i][0] = i;
}";
    Mistake::new("W006", "rows", source)
        .not("@LOOP", "@LOOP map(iterator(r = 0:n), tofrom: rows[r][:1])")
        .not("@LOOP", "for (int r = 0; r < n; r++) {\n@target enter data map(to: rows[r][:1])\n}\n@LOOP");
}

#[test]
fn another_file_may_map_what_reaches_it_under_any_name() {
    let source = "struct mesh { double *x; }; void allocate(double **);
static void set_up(struct mesh *m) { m->x = malloc(72); }
int main(void) {
  struct mesh m;
  set_up(&m);
  double *x = m.x;
@LOOP
  for (int i = 0; i < 9; i++) x[i] = i;
}";
    let (through_helper, copying_in) = (("m->x = malloc(72)", "allocate(&m->x)"), ("LOOP", "LOOP map(from: x[:9])"));
    Mistake::new("W006", "alias", source)
        .not("set_up(&m);", "allocate(&m.x);")
        .gives(&[through_helper], &[])
        .not("int main(void) {\n  struct mesh m;\n  set_up(&m);", "void step(struct mesh m) {")
        .not("int main(void) {\n  struct mesh m;\n  set_up(&m);", "extern struct mesh m;\nvoid step(void) {")
        .gives(&[("int main", "void step"), ("= m.x", "= malloc(72)")], &["W006"])
        .gives(&[copying_in, ("x[i] = i", "x[i] += i")], &["W002"])
        .gives(&[copying_in, ("x[i] = i", "x[i] += i"), through_helper], &[]);
}

#[test]
fn short_section() {
    let source = "void f(int n, int *a) {
@LOOP map(a[0:n])
  for (int i = 0; i < n; i++) a[i + 1] = i;
}";
    Mistake::new("W007", "off-by-one", source)
        .also("i + 1", "i - 1")
        .also("i + 1", "n + i")
        .also("a[i + 1] = i;", "{ const int at = i + 1; a[at] = i; }")
        .also("a[i + 1] = i;", "{ int *next = a + 1; *(next + i) = i; }")
        .also("i < n; i++) a[i + 1]", "i <= n; i++) a[i]")
        .also("a[0:n])\n  for (int i = 0; i < n; i++) a[i + 1]", "a[0:50])\n  for (int i = 0; i < 100; i++) a[i]")
        .gives(&[("0:n", "0:n * n - 1"), ("a[i + 1]", "for (int j = 0; j < n; j++) a[i * n + j]")], &["W007"])
        .gives(&[("0:n", "0:n * n"), ("a[i + 1]", "for (int j = 0; j < n; j++) a[i * n + j]")], &[])
        .not("0:n", "1:n")
        .not("0:n", "0:0")
        .not("i < n", "i < n - 1")
        .not("i++", "i += 2")
        .not("a[i + 1]", "if (i + 1 < n) a[i + 1]")
        .not("a[i + 1] = i;", "{ if (i == n - 1) continue; a[i + 1] = i; }")
        .not("a[i + 1]", "for (int j = 0; j < i; j++) a[i - 1]")
        .not("@LOOP", "@target data map(a[:n + 1])\n@LOOP");
}

#[test]
fn missing_reduction() {
    let source = "double f(int n, double *a) {
  double sum = 0;
@LOOP map(to: a[:n]) map(sum)
  for (int i = 0; i < n; i++)
    sum += a[i];
  return sum;
}";
    Mistake::new("W008", "sum", source)
        .also("sum += a[i]", "sum = sum * a[i]")
        .also("sum += a[i]", "if (a[i] > 0) sum++")
        .also("sum += a[i]", "if (a[i] > sum) sum = a[i]")
        .also("sum += a[i]", "sum = fmax(sum, a[i])")
        .gives(&[("to: a", "a"), ("sum += a[i]", "a[0] += i")], &["W008"])
        .not("map(sum)", "reduction(+: sum)")
        .not("    sum +=", "@atomic\nsum +=")
        .not("    sum +=", "@critical\nsum +=")
        .not("sum +=", "if (i == 0) sum +=")
        .not("sum +=", "if (omp_get_thread_num() == 0) sum +=")
        .not("sum += a[i]", "if (a[i] < 0) sum = 1")
        .not("sum += a[i];", "{ double own = 0; own += a[i]; }")
        .not("LOOP", "target")
        .not("LOOP", "target parallel for num_threads(1)");
}

#[test]
fn the_advice_on_a_race_fits_the_use_of_the_variable() {
    let source = "void f(int n, int *a, int *out) {
  int row = 0;
@LOOP map(to: a[:8 * n]) map(out[:n])
  for (int i = 0; i < n; i++) {
    row = 0;
    for (int j = 0; j < 8; j++) row += a[8 * i + j];
    out[i] = row;
  }
}";
    Mistake::new("W008", "temporary", source).not("map(to", "private(row) map(to");
    let advice = |body: &str, clause: &str| {
        let head = "int f(int n, int *a) {\nint x = 0, t[2];\n@LOOP map(a[:n])";
        translate(&format!("{head} {clause}\nfor (int i = 0; i < n; i++) {{ {body} }}\nreturn x; }}"), &[]).exits(0)
    };
    for (body, wanted) in [
        ("x = a[i]; x *= 2; a[i] = x;", "`private(x)`"),
        ("if (a[i]) { x = 1; x += i; a[i] = x; }", "`private(x)`"),
        ("t[0] = 0; t[0] += i; a[i] = t[0];", "`private(t)`"),
        ("if (a[i] < 0) x = 0; x += a[i];", "`reduction(+: x)`"),
        ("x = x + a[i];", "`reduction(+: x)`"),
        ("if (a[i] > x) x = a[i];", "`reduction(max: x)`"),
        ("a[x++] = i;", "`atomic capture`"),
        ("int slot = x++; a[slot] = i;", "`atomic capture`"),
        ("x += i; a[i] = x;", "`atomic capture`"),
    ] {
        advice(body, "map(x)").says("W008").says(wanted);
    }
    advice("a[x++] = i;", "").says("W004").says("`map(tofrom: x)`").says("`atomic capture`");
}

#[test]
fn repeated_copy() {
    let source = "void f(int n, int *a, int *b) {
  for (int step = 0; step < 100; step++) {
@LOOP map(a[:n]) map(to: b[:n])
    for (int i = 0; i < n; i++) a[i] += b[i];
  }
}";
    assert!(codes(&translate(source, &[])).is_empty());
    assert_eq!(codes(&translate(&source.replace("b[i];", "b[i];\nmalloc(1);"), &[])), ["W009"]);
    Mistake::new("W009", "time-steps", source)
        .also("for (int step = 0; step < 100; step++)", "for (;;)")
        .also("b[i];", "b[i];\nprintf(\"%d\", a[0]);")
        .not("  for (int step", "@target data map(a[:n], b[:n])\nfor (int step")
        .not("b[i];", "b[i];\nb[0] = a[0];")
        .not("b[i];", "b[i];\nint *t = a; a = b; b = t;")
        .not("b[i];", "b[i];\nn--;")
        .not("@LOOP", "@LOOP device(step)")
        .not("@LOOP", "@LOOP if(step > 9)")
        .gives(&[("for (int step = 0; step < 100; step++)", "do"), ("  }\n", "} while (0);\n")], &[]);
}

#[test]
fn hidden_directive() {
    let source =
        "void f(int *a) {\n#if _OPENMP >= 202011\n@LOOP map(a[:9])\n#endif\nfor (int i = 0; i < 9; i++) a[i]++;\n}";
    Mistake::new("W012", "later-version", source)
        .also("#if _OPENMP >= 202011", "#define NEW (_OPENMP > 201511)\n#if NEW")
        .not("202011", "201307")
        .not("202011", "209901")
        .not("#endif", "#else\n@target parallel for map(a[:9])\n#endif")
        .not("@LOOP map(a[:9])", "@parallel for")
        .not("@LOOP", "// omp2cuda: allow W012\n@LOOP");
    for (version, kernels) in [("45", false), ("51", true)] {
        let ran = translate(source, &[&format!("-fopenmp-version={version}"), "--explain"]).exits(0);
        assert_eq!((ran.stderr.as_str(), ran.stdout.contains("f_kernel")), ("", kernels));
    }
    let folder = common::scratch();
    write(&folder, "a.c", source.replace('@', "#pragma omp ").replace("LOOP", LOOP));
    run(omp2cuda(&folder).args(["cc", "--emulate", "-c", "a.c"])).exits(0).says("W012").says("-fopenmp-version=51");
}

#[test]
fn a_warning_can_be_silenced_or_denied() {
    let source = "int f(void) {\nint x = 0;\n@target \\\n device(0)\nx = 1;\nreturn x;\n}";
    let mistake = Mistake("W004", source);
    mistake
        .not("x = 1;", "x = 1; // omp2cuda: allow W004")
        .not("@target", "/* omp2cuda: allow W001, lost-scalar */\n@target")
        .also("x = 1;", "x = 1; // omp2cuda: allow W003")
        .also("int f", "// omp2cuda: allow W004\nint f");
    for options in [&["--allow", "W004"][..], &["--allow=W001,lost-scalar", "--deny-warnings"], &["-w"]] {
        assert_eq!(translate(source, options).exits(0).stderr, "");
    }
    translate(source, &["--allow", "W003", "--deny-warnings"]).exits(1).says("W004").says("--deny-warnings");
    translate(source, &["--allow", "W999"]).exits(2).says("W004 lost-scalar");
}

#[test]
fn idle_device() {
    let source = "static void add(int n, int *a) { for (int k = 0; k < n; k++) a[k]++; }
void f(int n, int *a) {
@target map(a[:n])
  for (int i = 0; i < n; i++) a[i]++;
}";
    Mistake::new("W013", "one-thread", source)
        .also(
            "target map(a[:n])\n  for (int i = 0; i < n; i++) a[i]++",
            "target simd\n  for (int i = 0; i < n; i++) a[i] += a[i + 9]",
        )
        .also("i < n; i++)", "i < 40; i++) for (int j = 0; j < 40; j++)")
        .also("for (int i = 0; i < n; i++) a[i]++;", "add(n, a);")
        .also("target", "LOOP num_teams(1)")
        .also("target", "target parallel for ordered")
        .not("i < n", "i < 1024")
        .not("i < n; i++)", "i < 20; i++) for (int j = 0; j < i; j++)")
        .not("target", "target parallel for")
        .not("map(a[:n])", "map(a[:n])\n@loop")
        .not("a[i]++;\n", "{\n@parallel for\nfor (int j = 0; j < 64; j++) a[j]++;\n}\n");
    let one_team = "void f(int n, int *a) {
@target parallel for map(a[:n])
  for (int i = 0; i < n; i++) a[i] = omp_get_thread_num();
}";
    Mistake::new("W013", "one-team", one_team).not("i < n", "i < 9999").not("target parallel for", "LOOP");
    translate(source, &["--deny-warnings"]).exits(0).says("W013");
    assert_eq!(codes(&translate(source, &["--backend", "spark"])), [""; 0]);
}

#[test]
fn each_warning_has_a_section_of_the_manual_whose_example_fires_it() {
    let manual = read(root().join("docs/warnings.md"));
    for warning in omp2cuda::WARNINGS {
        let code = warning.code();
        let (_, section) = manual.split_once(&format!("\n## {code} {}\n", warning.name)).expect(&code);
        let example = section.split("```").nth(1).and_then(|block| block.strip_prefix("c\n")).expect(&code);
        let backend = if section.starts_with("\nWith `--backend spark`") { "spark" } else { "cuda" };
        assert_eq!(codes(&translate(example, &["--backend", backend]).exits(0)), [code]);
    }
}
