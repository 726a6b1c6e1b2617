"""Programs for the passes that move loads and stores, or regroup reductions.

All values are small whole numbers, so no order of sums changes them. `in` and `out` are sometimes one array, but
only where each iteration keeps to its own elements. Each scene is large enough for the launch's checks on the emulator.
"""

from collections.abc import Callable

from .cells import cells
from .elements import elements
from .headers import ALL, SPREAD, few_teams, header, plane
from .products import batch, channels, moving_terms, private_row, product, skipping, sum_in_parts, triangle
from .scope import Scope
from .solvers import solver

ELEMENTS = ["float", "double", "int", "long", "short"]
COUNTERS = ["int"] * 5 + ["long", "unsigned", "size_t"]


def reuse(scope: Scope) -> str:
    draw = scope.draw
    scope.topics.update(["passes", "reuse"])
    scenes: list[Callable[[Scope], str]] = [stream, stencil, convolution, neighbours, strips, sweeps, rows, mirrored]
    scenes += [batch, product, triangle, moving_terms, sum_in_parts, channels, skipping, structs, folds, scan]
    scenes += [private_row, elements, long_rows, planes, thin_product, solver, cells]
    scene = draw.pick(scenes)
    return f"""\
typedef {draw.pick(ELEMENTS)} element;
typedef {draw.pick(COUNTERS)} counter;
element *a = malloc({ALL} * sizeof *a), *b = malloc({ALL} * sizeof *b), *c = malloc({ALL} * sizeof *c);
for (int e = 0; e < {ALL}; e++) a[e] = e * e % 13 % 7, b[e] = e * 7 % 11 % 4, c[e] = e % 5;
#pragma omp target data map(a[:{ALL}], b[:{ALL}], c[:{ALL}])
{{
{draw.apart(lambda: scene(scope))}
}}
for (int e = 0; e < {ALL}; e++) note_whole((long)a[e]), note_whole((long)c[e]);
free(a), free(b), free(c);"""


def stream(scope: Scope) -> str:
    draw = scope.draw
    forms = [
        "out[i] += 2 * in[i];",
        "out[i] = in[i] + b[i];",
        "in[i] = b[i] + 1;",
        "if (in[i] > 2) out[i] = 1;",
        "if (in[i] > 2) out[i] = b[i]; else out[i] = 2;",
        "if (b[i] > 2) out[i] = 3; else if (in[i] > 2) out[i] += 1;",
        "out[i] = i % 3 ? in[i] : b[i + 1];",
        "out[i] -= b[(int)in[i] & 63];",
        "sum += in[i];",
        "if (b[i] > 1) {\n#pragma omp atomic\nhits -= b[i + 1] > 0;\n}",
    ]
    body = "\n".join(draw.pick(forms) for _ in range(draw.between(1, 3)))
    shift = draw.pick([0, 0, 0, 1, 4])
    return f"""\
element *out = c + {shift}, *in = {draw.pick(["a", "a", "out"])};
long sum = 0, hits = 3;
n = {draw.pick([9001, 4100, 77, 0])};
{SPREAD} {few_teams(draw)} {"reduction(+: sum)" * ("sum" in body)} {"map(hits)" * ("hits" in body)}
{header("i", draw.pick(["0", "0", "m", "3"]), "n", draw)} {{
{body}
}}
note_whole(sum), note_whole(hits);"""


def stencil(scope: Scope) -> str:
    draw = scope.draw

    def load() -> str:
        row = f"(y {draw.pick(['- 2', '- 1', '+ 0', '+ 1', '+ 2'])})"
        return draw.pick([f"a[{row} * m + x {draw.pick(['', '', '+ 1'])}]"] * 4 + ["line[x]", "own[y * m + x]"])

    def statement() -> str:
        value = " + ".join(load() for _ in range(draw.between(1, 4)))
        guard = draw.pick(["", "", "", "if (y % 3) ", "if (x % 5 == 0) continue;\n"])
        return f"{guard}c[y * m + x] {draw.pick(['=', '+='])} {value};"

    body = "\n".join(["const element *line = a + y * m;", *(statement() for _ in range(draw.between(1, 2)))])
    reduces = draw.one_in(4)
    return f"""\
element *own = {draw.pick(["b", "c"])}, most = 0;
n = {draw.pick([101, 107, 8])}, m = {draw.pick([100, 130])};
{plane(draw, 2, body + "if (c[y * m + x] > most) most = c[y * m + x];" * reduces, "reduction(max: most)" * reduces)}
note_whole((long)most);"""


def convolution(scope: Scope) -> str:
    draw = scope.draw
    reach, sign = draw.pick(["r", "r", "1", "2", "filter.r"]), draw.pick("+-")
    weight = draw.pick(["b[(dy + 9) * 20 + dx + 9]", "dx", "b[y]"])
    inside = "row >= 0 && row < n && column >= 0 && column < m"
    term = f"sum += {weight} * a[row * m + column];"
    forms = [
        f"if ({inside}) {term}",
        f"if (!({inside})) continue;\n{term}",
        f"sum += {inside} ? a[row * m + column] : 1;",
        "sum += a[(row + 9 * n) % n * m + LARGER(0, column - 9)];",
        f"if ({inside} && dy != dx) {term}",
        f"if ({inside} && (x + 2 * dx) % 3) {term}",
        "int u = row, v = column;\nif (u < 0) u = 0; else if (u >= n) u = n - 1;\n"
        f"{draw.maybe(4, 'sum += v;')}if (v < 0) v += m;\nv = v >= m ? {draw.pick(['v - m', 'x'])} : v;\n"
        "sum += a[u * m + v];",
        f"if (!({inside})) break;\n{term}",
        f"if ({draw.pick(['column >= m', 'column < 0', 'm - column < 1'])}) break;\nif ({inside}) {term}",
    ]
    body = f"""\
element sum = 0;
for (int dy = -{reach}; dy <= {reach}; dy++)
for (int dx = -{reach}; dx <= {draw.pick([reach, "0"])}; dx++) {{
const int row = y {sign} dy, column = x + dx;
{draw.pick(forms)}
}}
c[y * m + x] = sum;"""
    sizes = f"n = {draw.pick([70, 33, 3])}, m = {draw.pick([99, 40])};"
    radius = f"int r = {draw.pick([1, 2, 0, -1, 9])};\nstruct {{ int r; }} filter = {{r}};"
    return f"{radius}\n{sizes}\n{plane(draw, 0, body)}"


def neighbours(scope: Scope) -> str:
    """Loops from before a point to after it, whose ends are clamped in ways that are right or nearly so."""
    draw = scope.draw

    def around(name: str, centre: str, extent: str) -> tuple[str, str]:
        reach = draw.pick(["r", "1", "2", "r / 2"])
        low, high, first, last = f"{centre} - {reach}", f"{centre} + {reach}", f"{name}_first", f"{name}_last"
        starts = [f"LARGER({low}, 0)", f"{centre} < {reach} ? 0 : {low}", f"{centre} <= 3 ? 1 : {low}", first]
        ends = [f"<= ({high} < {extent} ? {high} : {extent} - 1)", f"< {high} + 1", f"<= {last}", f"< {centre}"]
        ends += [f"< 3 && {name} <= {centre}", f"< {high} && {name} + 1 < {extent}"]
        locals_ = f"""\
long {first} = {low}, {last} = {high};
if ({first} < {draw.pick("001")}) {first} = 0;
if ({last} >= {extent}) {last} = {extent} - 1;"""
        return locals_, f"for (long {name} = {draw.pick(starts)}; {name} {draw.pick(ends)}; {name}++)"

    (above, rows), (beside, columns) = around("u", "y", "n"), around("v", "x", "m")
    term = draw.pick(["sum += a[u * m + v];", "sum = a[u * m + v] - sum;", "if (u != y) sum += a[u * m + v] * v;"])
    body = f"{above}\n{beside}\nelement sum = 0;\n{rows}\n{columns} {term}\nc[y * m + x] = sum;"
    sizes = f"n = {draw.pick([90, 33, 3])}, m = {draw.pick([130, 40])};"
    loops = "for (long y = 0; y < n; y++)\nfor (long x = 0; x < m; x++)"
    return (
        f"int r = {draw.pick([1, 2, 0, 4])};\n{sizes}\n{SPREAD} {draw.maybe(2, 'collapse(2)')}\n{loops} {{\n{body}\n}}"
    )


def strips(scope: Scope) -> str:
    draw = scope.draw
    forms = [
        "sum += a[j] - own;",
        "if (i != j) sum += a[2 * j] + a[2 * j + 1];",
        "if (j == i) continue;\nsum += a[j];",
        "if (i < j) sum += a[j];",
        "if (a[i * m + j] + j % 5 > own) own = a[i * m + j] + j % 5, sum = j;",
        "sum = a[i * m + j] - sum;",
        "sum = b[j] - sum, c[i * m + j] = sum + row[j];",
        "if (a[i * m + j] > 5) break;\nsum++;",
        "if (b[j] < b[i]) sum = row[j] - sum;",
        "sum += pairs[j].x * pairs[i].y;\nif (sum > 9) sum -= pairs[j].y + 9;",
    ]
    return f"""\
element *twin = {draw.pick(["a", "a", "c"])};
typedef struct {{ element x, y; }} pair;
const pair *pairs = (const pair *)(b + {draw.pick("01")});
n = {draw.pick([135, 135, 40, 2])}, m = {draw.pick([70, 100, 3])};
{SPREAD}
{header("i", "0", "n", draw)} {{
const element *row = twin + i * m;
{draw.maybe(3, "c[i * m] += 1;")}
element own = row[0], sum = 0;
{header("j", draw.pick(["0", "1"]), "m", draw)} {{
{draw.pick(forms)}
}}
c[i * m] += sum + own;
}}"""


def sweeps(scope: Scope) -> str:
    """Scans through chunks, and along the lines of a box whose extents may be in memory."""
    draw = scope.draw
    work = draw.pick(["c[@] = sum = a[@] - sum;", "sum = c[@] - sum;\nc[@] = sum;", "if (a[@] > 2) c[@] = sum++;"])
    if draw.one_in(2):
        end = draw.pick(["(t + 1) * m", "(first + m < n ? first + m : n)", "first + m / 2"])
        return f"""\
n = {draw.pick([5000, 4321, 30])}, m = {draw.pick([70, 33, 4])};
const int chunks = (n + m - 1) / m;
{SPREAD}
{header("t", "0", "chunks", draw)} {{
const counter first = t * m;
element sum = 1;
for (counter i = first; i < {end}; i++) {{
{work.replace("@", "i")}
}}
a[9000 + t] = sum;
}}"""
    holder, guard = draw.pick(["", "box."]), draw.maybe(3, "if (j > x + 20) continue;")
    work = draw.pick([work, "c[@] = a[@] - c[@ - 1];"]).replace("@", f"(y * {holder}n + x) * {holder}m + j")
    return f"""\
n = {draw.pick([45, 16, 3])}, m = {draw.pick([70, 33, 4])};
struct {{ int n, m; }} box = {{n, m}};
{SPREAD} {draw.maybe(2, "collapse(2)")} map(to: box)
{header("y", "0", "3", draw)}
{header("x", "0", f"{holder}n", draw)} {{
element sum = 1;
{header("j", "1", f"{holder}m", draw)} {{
{guard}
{work}
}}
}}"""


def rows(scope: Scope) -> str:
    """Several loops over one row, as in a softmax."""
    draw = scope.draw
    in_teams, has_work = draw.one_in(3), draw.one_in(3)
    forms = [
        ("max: top", "if (in[@] > top) top = in[@];"),
        ("+: sum", "sum += in[@] * b[j];"),
        ("+: sum", "out[@] = in[@] - top;\nsum += out[@];"),
        ("+: sum", "if (j % 3) sum += out[@];"),
        ("", "out[@] = (int)(out[@] + sum) % 9;"),
        ("", "if (in[@] > 2) out[@] = top;"),
        ("", "out[@] += b[i * m + m - 1 - j];"),
    ]
    has_array = not in_teams and draw.one_in(3)
    forms += [("", "totals[j] += in[@];"), ("", "sum += in[@];\ntotals[j % 3] += 1;")] * has_array * 2
    forms += [("", "work[j] += in[@];"), ("+: sum", "sum += work[j];"), ("", "out[@] = work[j];")] * has_work

    def loop() -> str:
        clause, body = draw.pick(forms)
        directive = f"#pragma omp parallel for {f'reduction({clause})' * bool(clause)}\n" * in_teams
        return f"{directive}{header('j', draw.pick('0000001'), 'm', draw)} {{\n{body.replace('@', 'i * m + j')}\n}}"

    def between() -> str:
        return draw.pick(["", "", "", "top += out[i * m];", "out[i * m + 1] += 1;", "sum = (int)sum % 5;"])

    section = draw.pick(["", "[:m + 1]"])
    body = "\n".join(f"{loop()}\n{between()}" for _ in range(draw.between(1, 4)))
    return f"""\
element *out = c, *in = {draw.pick(["a", "a", "a", "c"])};
{draw.pick(["n = 66, m = 200;", "n = 70, m = 33;", "n = 9, m = 1100;", "n = 65, m = 128;", "n = 80, m = 2;"])}
{draw.pick(["double", "long"])} totals[1100] = {{1}};
{"#pragma omp target teams distribute" if in_teams else SPREAD} {f"reduction(+: totals{section})" * has_array}
{header("i", "0", "n", draw)} {{
element top = 0, sum = 0;
{"element work[1100];for (int j = 0; j < m; j++) work[j] = b[j];" * has_work}
{body}
c[13800 + i] = top + (int)sum % 100;
}}
note_bytes(totals, sizeof totals);"""


def long_rows(scope: Scope) -> str:
    """A few rows with one long loop each. They overlap, which is right as long as the loop only loads them."""
    draw = scope.draw
    in_teams = draw.one_in(2)
    forms = [("+: sum", "sum += a[j + 7 * i] * b[j];"), ("max: top", "if (a[j + 7 * i] > top) top = a[j + 7 * i];")]
    forms += [("^: best", "best ^= (int)c[200 + i] * (j + 7);")] * in_teams
    if not in_teams:
        forms += [("", "if (b[j + i] > best) best = b[j + i], at = j;"), ("", "c[i] += a[j + i] > 3;")]
    chosen = draw.shuffled(forms)[: draw.between(1, 2)]
    directive = f"#pragma omp parallel for {' '.join(f'reduction({clause})' for clause, _ in chosen)}"
    before = draw.pick(["", "", "c[i] = 1;", "top = c[i];", "total += i;", "if (i == 1) continue;"])
    if "^" in directive and draw.one_in(2):
        before = "c[200 + i] = 9;"
    after = draw.pick(["", "total += sum;", "top += c[i];"])
    steps = "\n".join(step for _, step in chosen)
    return f"""\
long total = 1;
n = {draw.pick([1, 2, 3, 7])}, m = {draw.pick([8192, 9001, 13000, 8191])};
{"#pragma omp target teams distribute" if in_teams else SPREAD} {"reduction(+: total)" * ("total" in before + after)}
{header("i", "0", "n", draw)} {{
long sum = i;
int top = 0, best = -1, at = -1;
{before}
{directive * in_teams}
{header("j", draw.pick("0001"), "m", draw)} {{
{steps}
}}
{after}
c[100 + i] = (sum + top + best + at) % 1000;
}}
note_whole(total);"""


def thin_product(scope: Scope) -> str:
    """A few rows with long sums, of a product or down the columns of a batch."""
    draw = scope.draw
    term = draw.pick(["b[y * 300 + k] * a[x * 300 + k]", "b[y * 300 + k] * a[k * m + x]", "a[(y * 99 + k) * m + x]"])
    local = draw.pick([f"sum += {term};", f"const int at = k;\nsum += {term.replace('k', 'at')};"])
    body = f"""\
element sum = 0;
{header("k", draw.pick("001"), "terms", draw)} {{
{draw.pick(["", "", "if (k == x) continue;"])}
{local}
}}
c[y * m + x] = sum;"""
    return f"const int terms = {draw.pick([128, 290, 127])};\nn = {draw.pick([1, 3])}, m = 25;\n{plane(draw, 0, body)}"


def planes(scope: Scope) -> str:
    """A nest of four loops, as over the pixels of a batch of images."""
    draw, at = scope.draw, "((z * m + w) * n + y) * 37 + x"
    value = draw.pick([f"a[{at}] * b[w]", f"a[{at}] + a[{at} + 37]", f"a[{at} + 1] - b[x]", f"a[{at}] + b[{at}]"])
    bounds = [("z", "3"), ("w", "m"), ("y", "n"), ("x", "37")]
    loops = "\n".join(header(name, draw.pick("0001"), end, draw) for name, end in bounds)
    return f"""\
n = {draw.pick([29, 30, 3])}, m = {draw.pick([4, 4, 4, 1])};
{SPREAD} collapse({draw.between(1, 4)}) {few_teams(draw)}
{loops}
c[{at}] {draw.pick(["=", "+="])} {value};"""


def mirrored(scope: Scope) -> str:
    """Accesses to both halves of a square from one of them, or to a transposed copy from a loop collapsed by hand."""
    draw = scope.draw
    sizes = f"element *twin = {draw.pick('ac')};\nn = {draw.pick([70, 33, 5])}, m = {draw.pick([40, 17])};"
    if draw.one_in(4):
        body = draw.pick(["c[t % m * n + t / m] += a[t];", "{\nconst long y = t / m;\nc[t] = a[t % m * n + y];\n}"])
        return f"{sizes}\n{SPREAD}\nfor (counter t = 0; t < n * m; t++) {body}"
    own, mirror = "c[i * n + j]", f"{draw.pick(['c', 'c', 'twin'])}[j * n + i]"
    forms = [f"{own} = {mirror};", f"{mirror} = kept;", f"{mirror} += {own};", f"if (kept > 2) {mirror} = 1;"]
    body = "\n".join([f"const element kept = {own};", *(draw.pick(forms) for _ in range(draw.between(1, 3)))])
    columns, collapse = draw.pick(["j = i; j < n", "j = i + 1; j < n", "j = 0; j < i", "j = 0; j <= i"]), ""
    if draw.one_in(2):
        columns, collapse = "j = 0; j < n", draw.maybe(2, "collapse(2)")
        body = draw.pick([f"if (j <= i) {{\n{body}\n}}", f"if (i >= j) continue;\n{body}"])
    return f"{sizes}\n{SPREAD} {collapse}\n{header('i', '0', 'n', draw)}\nfor (counter {columns}; j++) {{\n{body}\n}}"


def structs(scope: Scope) -> str:
    draw = scope.draw
    members = draw.shuffled(
        ["element x, y;", "element v[2];", draw.pick(["", "char tag;", "int pad[3];"]), "element z, w;"]
    )

    # Nothing writes `w`, unless whole structs are copied.
    other = draw.pick(["p[i] = twin[i];", "p[i].z += p[n - 1 - i].w;"])

    def member() -> str:
        return draw.pick(["p[i].", "p[i].", "own->", "twin[i]."]) + draw.pick(
            ["x", "y", "z", "v[0]", "v[1]", "v[i % 2]"]
        )

    def statement() -> str:
        update = f"{member()} {draw.pick(['=', '+='])} {member()} + g->by;"
        return draw.pick([update] * 4 + [f"if (i % 3) {update}", other])

    body = "\n".join(statement() for _ in range(draw.between(1, 4)))
    return f"""\
typedef struct {{ {" ".join(members)} }} record;
n = {draw.pick([300, 1, 0])};
record *p = calloc(n + 1, sizeof *p), *q = calloc(n + 1, sizeof *q), *twin = {draw.pick(["q", "p"])};
struct {{ int n; element by; }} held = {{n, 2}}, *g = &held;
for (int e = 0; e < n; e++) p[e].x = q[e].y = e % 7, p[e].v[1] = q[e].x = e % 3;
#pragma omp target data map(p[:n + 1], q[:n + 1], held)
{SPREAD}
for (int i = 0; i < {draw.pick(["n", "g->n"])}; i++) {{
record *own = &p[i];
{body}
}}
for (int e = 0; e < n; e++)
note_whole((long)(p[e].x + 3 * p[e].y + 5 * p[e].z + 7 * p[e].v[0] + p[e].v[1] + q[e].x + q[e].z + q[e].v[0]));
free(p), free(q);"""


def folds(scope: Scope) -> str:
    draw, name = scope.draw, scope.scene.fresh(scope.scene.prefix + "_best")
    scope.scene.definitions.append(
        f"typedef struct {{ int value; long at; }} {name};\n"
        f"#pragma omp declare reduction({name} : {name} : omp_out = omp_in.value > omp_out.value || "
        "(omp_in.value == omp_out.value && omp_in.at < omp_out.at) ? omp_in : omp_out) initializer(omp_priv = omp_orig)"
    )
    value, bin = "(int)a[y * m + x]", draw.pick(["x", "x", "y", "(x + y) % m", "x / 2"])
    parts = [
        ("+: sum", f"sum += {value};"),
        ("max: most", f"if ({value} > most) most = {value};"),
        ("+: wide[2:size]", f"wide[2 + {draw.pick(['x % size', '3', 'y % 2'])}] += {value};"),
        ("+: few", f"few[{draw.pick(['1', 'x % 3'])}] += {value};"),
        ("+: bins[:length]", f"{draw.maybe(3, 'if (y % 2) ')}bins[{bin}] += {value};{draw.maybe(5, ' bins[0]++;')}"),
        (
            f"{name}: best",
            f"if ({value} > best.value || ({value} == best.value && (long)(y * m + x) < best.at))\n"
            f"best = ({name}){{{value}, y * m + x}};",
        ),
    ]
    chosen = draw.shuffled(parts)[: draw.between(1, 4)]
    clauses = " ".join(f"reduction({clause})" for clause, _ in chosen)
    return f"""\
n = {draw.pick([60, 1, 0])}, m = {draw.pick([70, 3])};
double sum = 1, wide[99] = {{1, 2, 3}};
{draw.pick(["int size = 12;", "enum { size = 40 };"])}
int most = 0, length = {draw.pick([70, 70, 5000])}, *bins = calloc(length, sizeof *bins), few[3] = {{1, 2, 3}};
{name} best = {{1, -1}};
{plane(draw, 0, chr(10).join(text for _, text in chosen), clauses)}
note(sum), note(most), note_bytes(few, sizeof few), note_bytes(bins, length * sizeof *bins), note_whole(best.at);
note_bytes(wide, sizeof wide), free(bins);"""


def scan(scope: Scope) -> str:
    draw = scope.draw
    operator, update = draw.pick([("+", "sum += @;"), ("+", "if (i % 3) sum += @;"), ("^", "sum ^= (int)@;")])
    is_inclusive = not draw.one_in(2)
    phases = [update.replace("@", "a[i]"), f"c[i] = sum % 1000{draw.maybe(3, ' + b[i]')};"]
    if is_inclusive and draw.one_in(4):
        phases = [f"own = a[i];\n{update.replace('@', 'own')}", "c[i] = sum % 1000 - own;"]
    first, second = phases if is_inclusive else reversed(phases)
    body = f"{first}\n#pragma omp scan {'inclusive' if is_inclusive else 'exclusive'}(sum)\n{second}"
    if draw.one_in(3):
        return row_scans(scope, operator, body)
    words = draw.pick(["target map(sum)\n#pragma omp parallel for", "target parallel for map(sum)"])
    return f"""\
{draw.pick(["int", "long", "unsigned"])} sum = 3, own;
n = {draw.pick([9000, 3840, 100, 5])};
#pragma omp {words} reduction(inscan, {operator}: sum) private(own)
{header("i", draw.pick(["0", "m"]), "n", draw)} {{
{body}
}}
note_whole(sum);"""


def row_scans(scope: Scope, operator: str, body: str) -> str:
    draw = scope.draw
    length = draw.pick(["m", "m", "5", "40"])
    return f"""\
n = {draw.pick([40, 3, 0])}, m = {draw.pick([300, 256, 31])};
#pragma omp target teams distribute
{header("row", "0", "n", draw)} {{
{draw.pick(["int", "long", "unsigned"])} sum = row, own;
#pragma omp parallel for reduction(inscan, {operator}: sum) private(own)
{header("i", draw.pick("001"), length, draw)} {{
{body.replace("[i]", "[row * 300 + i]")}
}}
c[13000 + row] = sum % 1000;
}}"""
