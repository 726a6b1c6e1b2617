//! The limits of docs/limits.md: input within one is translated, and input past it is refused.

use crate::common::{Ran, omp2cuda, run, scratch, write};

/// Translates a file whose region holds the statement, on line 4.
fn translate(macros: &str, statement: &str) -> Ran {
    let folder = scratch();
    write(&folder, "macros.h", macros);
    let region = format!("#pragma omp target map(x)\n{statement}");
    write(&folder, "a.c", format!("#include \"macros.h\"\nint f(int x) {{\n{region}\nreturn x;\n}}\n"));
    let ran = run(omp2cuda(&folder).args(["a.c", "-o", "a.cu"]));
    assert_eq!(folder.path().join("a.cu").exists(), ran.code == Some(0), "{ran}");
    ran
}

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + middle + &close.repeat(depth)
}

/// Macros `M1` to `M<count>`, each with this body, where `@` names the one before.
fn chain(count: usize, body: &str) -> String {
    let define = |n: usize| format!("#define M{n} {}\n", body.replace('@', &format!("M{}", n - 1)));
    ["#define M0 1\n".into()].into_iter().chain((1..=count).map(define)).collect()
}

#[test]
fn brackets() {
    for (open, middle, close) in [("(", "x++", ")"), ("{", "x++;", "}")] {
        translate("", &(nested(open, middle, close, 990) + ";")).exits(0);
        translate("", &(nested(open, middle, close, 20_000) + ";")).exits(1).says("a.c:4:").says("more than 1000 deep");
    }
}

#[test]
fn chains_with_no_brackets() {
    for link in ["x + ", "- ", "if (x) x++; else "] {
        translate("", &(link.repeat(1_500) + "x;")).exits(0);
        translate("", &(link.repeat(11_000) + "x;")).exits(1).says("a.c:4:").says("more than 10000 levels");
    }
}

#[test]
fn macros_too_deep_to_replay_are_expanded_in_code_and_refused_in_a_directive() {
    translate(&chain(300, "@"), "x = M300;").exits(0);
    let with_bound = |bound: &str| format!("#pragma omp parallel num_threads({bound})\nx = 1;");
    translate(&chain(300, "@"), &with_bound("M190")).exits(0);
    translate(&chain(300, "@"), &with_bound("M300")).exits(1).says("a.c:4:").says("cannot expand this macro");
}

#[test]
fn tokens() {
    translate("", &";".repeat(4_000_001)).exits(1).says("a.c:4:").says("limit of 4000000 tokens");
}

#[test]
fn a_macro_that_multiplies_itself() {
    let statement = format!("x = {};", nested("MANY(", "1", ")", 20));
    translate("#define MANY(a) a + a + a + a + a + a + a + a\n", &statement).exits(1).says("multiplies itself");
}

#[test]
fn a_directive_among_the_arguments_of_a_macro() {
    let statement = "x++; ONCE(x++;\n#pragma omp target map(x)\nx++;);";
    translate("#define ONCE(code) do { code } while (0)\n", statement).exits(1).says("a.c:5:");
}
