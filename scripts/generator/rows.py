"""Programs whose outer loop alone is marked, with inner loops in many spellings.

An iteration writes only its own line of `out` and its own element of `y`, so there is no race. Within the line it
may depend on itself in any way. The floating-point inputs are inexact, so the order of a sum shows in the result.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from .directives import pragma
from .draw import Draw, branch
from .scene import Scene
from .scope import Scope

# Every array has room for this many lines of this length, with a margin for `j - 1` and `j + 1`.
SIDE = 104
DIRECTIVES = [
    *["target teams distribute parallel for"] * 4,
    "target teams loop",
    "target teams distribute",
    "target parallel for",
    "target teams distribute parallel for thread_limit(128)",
    "target teams distribute parallel for thread_limit(m + 28)",
    "target teams distribute parallel for num_threads(256) schedule(static)",
    "target teams distribute parallel for schedule(dynamic, 4) if(parallel: p)",
    "target parallel for schedule(static, 1)",
    "target teams distribute parallel for num_teams(3)",
    "target teams distribute parallel for num_teams(n / 32 + 1) thread_limit(p + 247)",
]


@dataclass
class Row:
    """The body of the outer loop, as it is written."""

    draw: Draw
    scene: Scene
    index_function: str
    element_type: str
    counter: str
    # `out` holds a line for each `i` in its rows, or else in its columns.
    by_rows: bool
    # What stands before the name of each array and extent.
    holder: str
    declares_counters: bool
    opening: list[str] = field(default_factory=list)
    prefers_teams: bool = False

    @property
    def is_float(self) -> bool:
        return self.element_type != "unsigned"

    def element(self, array: str, line: str, column: str) -> str:
        name, stride = self.holder + array, "stride"
        choice = self.draw.below(7)
        if choice == 3:
            return f"*({name} + ({line}) * {stride} + {column})"
        if choice == 4:
            return f"{name}[{self.index_function}({line}, {column}, {stride})]"
        if choice > 4 and line == "i":
            local = f"{array}_{choice}"
            text = (
                f"element *{local} = {name} + i * {stride};" if choice == 5 else f"const long {local} = i * {stride};"
            )
            self.opening += [text] * (text not in self.opening)
            return f"{local}[{column}]" if choice == 5 else f"{name}[{local} + {column}]"
        return f"{name}[({line}) * {stride} + {column}]"

    def own(self, array: str, column: str) -> str:
        return self.element(array, "i", column) if self.by_rows else self.element(array, column, "i")

    def header(self, counter: str, extent: str) -> str:
        start, extent = f"{self.counter} {counter}" if self.declares_counters else counter, self.holder + extent
        forms = [f"{start} = 1; {counter} <= {extent}; {counter}++"] * 8 + [
            *[f"{start} = 4; {counter} <= {extent}; {counter}++"] * 3,
            f"{start} = {extent}; {counter} > 0; {counter}--",
            f"{start} = 1; {counter} <= {extent}; {counter} += 2",
            f"{start} = i + 1; {counter} <= {extent}; {counter}++",
            f"{start} = 1 + i % 3; {counter} <= {self.holder}ends[i]; {counter}++",
        ]
        return f"for ({self.draw.pick(forms)})"


def rows(scope: Scope) -> str:
    return region(scope, part, by_rows=not scope.draw.one_in(4))


def region(scope: Scope, make_part: Callable[[Row], str], by_rows: bool) -> str:
    draw, name = scope.draw, scope.scene.fresh(scope.scene.prefix + "_at")
    scope.topics.add("passes")
    element = draw.pick(["unsigned", "float", "double"])
    scope.topics.update(["rounding"] * (element != "unsigned"))
    counter = draw.pick(["int"] * 5 + ["long", "size_t", "unsigned"])
    holder = draw.pick([""] * 5 + ["g->"])
    row = Row(draw, scope.scene, name, element, counter, by_rows, holder, not draw.one_in(4))
    scope.scene.definitions.append(f"static long {name}(long i, long j, int stride) {{ return i * stride + j; }}")
    parts = [make_part(row) for _ in range(draw.pick([1, 1, 1, 2, 2, 3]))]
    # Counters that their loops do not declare are private, or else the body declares them.
    own = "" if row.declares_counters else draw.pick(["", f"{counter} j, k;", f"{counter} k = 0, unused, j = 0;"])
    body = "\n".join([own, *row.opening, *parts])
    words, clauses = draw.pick(DIRECTIVES), ["" if row.declares_counters or own else "private(j, k)"]
    if row.prefers_teams and "most" not in body and not draw.one_in(4):
        words = "target teams distribute"
    clauses += ["reduction(max: most) map(most)"] * ("most" in body)
    if words == "target teams loop" and draw.one_in(2):
        words = "target\n#pragma omp loop"
        clauses = [clause.replace(" map(most)", "") for clause in clauses]
    directive = f"#pragma omp {words.replace('target', 'target map(most)', int('most' in body and '#' in words))} "
    arrays = "a[:all], b[:all], out[:all], y[:all], ends[:all], counts[:all]"
    return f"""\
typedef {element} element;
{counter} j, k;
int all = {SIDE * SIDE}, stride = {SIDE}, p = {draw.pick([9, 20, 0])}, *ends = malloc(all * sizeof *ends);
n = {draw.pick([3, 1, 26, 52, 70])}, m = {draw.pick([17, 0, 5, 40, 52, 70, 100])};
int *counts = calloc(all, sizeof *counts);
element most = 0, *a = malloc(all * sizeof *a), *b = malloc(all * sizeof *b);
element *out = malloc(all * sizeof *out), *y = malloc(all * sizeof *y), *twin = {draw.pick(["a", "a", "out"])};
for (int e = 0; e < all; e++) {{
a[e] = (element)(e * e % 89) / 7, b[e] = 1 << e * 7 % 11 % 3, out[e] = y[e] = (element)(e % 83) / 3;
ends[e] = e * 13 % (m + 1);
}}
struct {{ int m, p, *ends; element *a, *b, *out, *y, *twin; }} held = {{m, p, ends, a, b, out, y, twin}}, *g = &held;
#pragma omp target data map({arrays})
#pragma omp target data map(to: held, held.a[:0], held.b[:0], held.out[:0], held.y[:0], held.twin[:0], held.ends[:0])
{directive}{" ".join(clauses)}
for ({counter} i = 0; i < n; i++) {{
{body}
}}
note_bytes(out, all * sizeof *out), note_bytes(y, n * sizeof *y), note_bytes(&most, sizeof most);
note_bytes(counts, all * sizeof *counts);
free(a), free(b), free(out), free(y), free(ends), free(counts);"""


@branch
def part(row: Row) -> str:
    return row.draw.pick([along, along, total, total, product, interchanged, chosen])(row)


def chosen(row: Row) -> str:
    """Loops that a test chooses between, which may be the same in all iterations."""
    draw, value = row.draw, row.draw.pick(["p % 3", "n % 3", f"{row.holder}m % 2", "i % 3"])
    first, second = (f"{{\n{draw.pick([along, total, product])(row)}\n}}" for _ in range(2))
    if draw.one_in(2):
        labels = draw.shuffled(["case 0:", draw.pick(["case 1: case 2:", "default:", "case 2:"])])
        end = draw.pick(["break;"] * 4 + [""])
        return f"switch ({value}) {{\n{labels[0]} {first}\n{end}\n{labels[1]} {second}\n{draw.maybe(2, 'break;')}\n}}"
    return f"if ({value}) {first} else {second}"


def term(row: Row) -> str:
    """A value for column `j` that the iteration does not write, unless `twin` is `out`."""
    draw = row.draw
    forms: list[Callable[[], str]] = [
        lambda: row.element("a", "i", "j"),
        lambda: row.element("a", "j", "i"),
        lambda: f"(p % 3 ? {row.element('a', 'i', 'j')} : {row.element('b', 'j', 'i')})",
        lambda: f"{row.element('a', 'i', draw.pick(['j', 'j - 1']))} * {row.holder}b[j]",
        lambda: row.own("twin", draw.pick(["j", "j - 1", "j + 1"])),
    ]
    return draw.pick(forms)()


def along(row: Row) -> str:
    """A loop that stores along the line."""
    draw, value = row.draw, term(row)
    column = draw.pick(["j"] * 6 + ["j - 1", "j / 2", f"{row.holder}m - j"])
    is_independent = "twin" not in value and column != "j / 2"
    if draw.one_in(3):
        read = draw.pick(["j", "j - 1", "j + 1", "0", "1", "p", "i"])
        value, is_independent = f"{value} + {row.own('out', read)}", False
    store = f"{row.own('out', column)} {draw.pick(['=', '+='])} {value};"
    store = draw.pick(
        [store] * 4
        + [f"{{\nif (j % 3 == 1) continue;\n{store}\n}}", f"{{\n{store}\nif (most < (element)j) most = j;\n}}"]
    )
    if draw.one_in(12):
        resumed = f"for (j = j + 1; j <= {row.holder}m; j++)"
        return f"{{\n{row.counter} j = i % 3;\n{resumed} {store}\n}}"
    directive = draw.pick(["", "", "", "loop", "simd"]) * (is_independent and "most" not in store)
    return f"{pragma(draw, directive) if directive else ''}\n{row.header('j', 'm')} {store}"


def total(row: Row) -> str:
    """A loop that combines the line's values into a variable or an element."""
    draw, value, name = row.draw, term(row), f"s{len(row.opening)}_{row.draw.below(1000)}"
    target = draw.pick([name, name, f"{row.holder}y[i]"])
    forms = [
        "@ += #;",
        "@ = @ + #;",
        "if (j % 4) @ -= #;",
        "if (# > @) @ = #;",
        "@ = LARGER(@, #);",
        "@ = fmax(@, #);" if row.is_float else "@ ^= #;",
        "@ = @ / 2 + #;",
        "{\n@ += #;\n@ += 1;\n}",
        f"{{\n@ += #;\n{row.own('out', 'j')} = {draw.pick(['@', 'j'])};\n}}",
    ]
    form = draw.pick(forms)
    may_reorder = form == forms[0] and "->" not in target and not row.is_float
    item = name if target == name else draw.pick(["y[i]", "y[i:1]"])
    directive = (
        pragma(draw, draw.pick(["simd", "loop"]), f"reduction(+: {item})") if may_reorder and draw.one_in(2) else ""
    )
    loop = f"{directive}\n{row.header('j', 'm')} {form.replace('@', target).replace('#', value)}"
    if target != name:
        return f"{draw.maybe(2, f'{target} = 1;')}\n{loop}"
    return f"element {name} = {draw.pick(['0', 'i', row.holder + 'y[i]'])};\n{loop}\n{row.holder}y[i] += {name};"


def factors(row: Row) -> str:
    draw = row.draw
    left = row.element("a", "i", "k") if not draw.one_in(4) else row.own("twin", "k")
    return f"{left} * {row.element('b', *draw.shuffled(['k', 'j']))}"


def product(row: Row) -> str:
    """A contraction in the order i, j, k."""
    cell, columns, terms = row.own("out", "j"), row.header("j", "m"), row.header("k", "p")
    if row.draw.one_in(2):
        return f"{columns} {{\n{row.draw.maybe(2, f'{cell} = 0;')}\n{terms} {cell} += {factors(row)};\n}}"
    skip = row.draw.maybe(4, "if (j % 5 == 2) continue;")
    return f"{columns} {{\nelement sum = 0;\n{terms} sum += {factors(row)};\n{skip}\n{cell} += sum;\n}}"


def interchanged(row: Row) -> str:
    """A contraction in the order i, k, j."""
    cell = row.own("out", row.draw.pick(["j"] * 5 + ["j + k % 2"]))
    if row.draw.one_in(2):
        return f"{row.header('k', 'p')}\n{row.header('j', 'm')} {cell} += {factors(row)};"
    factor = row.element("a", "i", "k") if not row.draw.one_in(4) else row.own("out", "k")
    inner = f"{row.header('j', 'm')} {cell} += factor * {row.element('b', 'k', 'j')};"
    return f"{row.header('k', 'p')} {{\nconst element factor = {factor} {'/ 64' * ('out' in factor)};\n{inner}\n}}"
