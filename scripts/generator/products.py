"""The scenes of `reuse` that are products: plain, triangular, in parts, in batches and as convolutions."""

from .headers import SPREAD, header, plane
from .scope import Scope


def product(scope: Scope) -> str:
    """A product whose cells have loads and stores around their sums."""
    draw = scope.draw
    cell, term = "out[y * m + x]", f"a[y * 12 + k] * {draw.pick(['b[k * m + x]', 'b[x * 12 + k]'])}"
    is_in_memory = draw.one_in(3)
    before = draw.pick(["element sum = 0;", f"element sum = {cell};", "element sum = b[x] + twin[y * m + x];"])
    after = [f"{cell} = sum;", f"{cell} += sum + b[x];", f"if (sum > 30) {cell} = sum;", f"twin[y * m + x] += {cell};"]
    between = draw.pick(["", "", "element more = 2;", "element more = sum > 9;", f"{cell} += 1;"])
    target = draw.pick(["sum", cell, *["more"] * 2 * ("more" in between)])
    second = f"{header('k', draw.pick('01'), draw.pick(['10', 'n / 7', 'n - 66']), draw)} {target} += b[y * 9 + k]"
    second = f"{between}\n{second} * {draw.pick(['a[k * m + x]', '2'])};\n{'sum += more;' * ('more' in between)}"
    body = f"""\
{before}
{header("k", "0", draw.pick(["12", "9"]), draw)} {cell if is_in_memory else "sum"} += {term};
{draw.maybe(3, second)}
{chr(10).join(draw.pick(after) for _ in range(draw.between(1, 2)))}"""
    return f"""\
element *out = c + {draw.pick("001")}, *twin = {draw.pick(["out", "a + 2000"])};
n = {draw.pick([66, 70])}, m = {draw.pick([128, 130, 67])};
{plane(draw, 0, body)}"""


def moving_terms(scope: Scope) -> str:
    """A product whose sum starts or ends at the row or the column, or is shared by a team."""
    draw = scope.draw
    start = draw.pick(["0", "0", "y", "x + 1", "2"])
    end = draw.pick(["< 66", "<= y", "< x", "< y + 2", "< 66 - y"])
    term = f"{draw.pick(['a[y * 72 + k]', 'a[k * 72 + y]'])} * {draw.pick(['b[k * m + x]', 'b[x * 72 + k]'])}"
    terms, cell = f"for (counter k = {start}; k {end}; k++)", "c[y * m + x]"
    sizes = f"n = {draw.pick([66, 50, 3])}, m = {draw.pick([64, 53])};"
    if draw.one_in(4):
        loops = f"{header('y', '0', 'n', draw)}\n{header('x', '0', 'm', draw)}"
        body = f"element sum = {cell};\n#pragma omp parallel for reduction(+: sum)\n{terms} sum += {term};"
        return f"{sizes}\n#pragma omp target teams distribute collapse(2)\n{loops} {{\n{body}\n{cell} = sum;\n}}"
    bodies = [
        f"element sum = 1;\n{terms} sum += {term} + 1;\n{cell} += sum;",
        f"{draw.maybe(2, f'{cell} = 2;')}\n{terms} {cell} {draw.pick(['+=', '='])} {term};",
        f"{terms} {cell} = {term};\n{draw.maybe(2, 'if (x % 3)')} {cell} += 1;",
    ]
    return f"{sizes}\n{plane(draw, 0, draw.pick(bodies))}"


def sum_in_parts(scope: Scope) -> str:
    """A product with a loop around its sum."""
    draw = scope.draw
    cell, step = "c[y * m + x]", draw.pick(["8", "12", "size"])
    end = draw.pick([f"(first + {step} < p ? first + {step} : p)", f"first + {step}", "end", "9"])
    start = draw.pick(["0", "total > 90", cell])
    closing = [f"{cell} += part;", "total += part * b[x + first];", f"if (part > 20) {cell} = part;", "total = part;"]
    body = f"""\
element total = y;
for (counter first = 0; first < p; first += {step}) {{
const counter end = first + 10;
element part = {start};
for (counter k = first; k < {end}; k++) {draw.pick(["part", "part", "total", cell])} += a[y * 72 + k] * b[k * m + x];
{draw.pick(closing)}
}}
{draw.pick([f"{cell} += total;", "a[7000 + y * m + x] = total;"])}"""
    return f"""\
int size = {draw.pick([16, 9, 3])}, p = {draw.pick([30, 41, 0])};
n = {draw.pick([66, 50])}, m = {draw.pick([64, 53])};
{plane(draw, 0, body)}"""


def channels(scope: Scope) -> str:
    """A convolution of `p` channels into `n`, which is a product whose sum has two loops and maybe guards."""
    draw = scope.draw
    term = f"{draw.pick(['sum', 'sum', 'c[y * m + x]'])} += a[ch * m + column + 9] * b[(y * p + ch) * 5 + v + 2];"
    test = draw.pick(["column >= 0 && column < m", "v != 0", "ch <= y", "(x + v) % 9 == 4", "x + v < y", "a[ch] > 1"])
    body = f"""\
element sum = 0;
{header("ch", "0", "p", draw)} {{
{draw.maybe(4, "if (ch == 1) continue;")}
for (int v = {draw.pick(["-2", "0", "-r"])}; v <= {draw.pick(["2", "r"])}; v++) {{
const int column = x + v;
{draw.pick([term, f"if ({test}) {term}", f"if (!({test})) continue;{chr(10)}{term}"])}
}}
}}
{draw.pick(["c[y * m + x] += sum;", "a[7000 + y * m + x] = sum;"])}"""
    return f"""\
int r = {draw.pick([1, 2, -1])}, p = {draw.pick([7, 3, 12, 0])};
n = {draw.pick([66, 50, 9])}, m = {draw.pick([64, 53])};
{plane(draw, 0, body)}"""


def skipping(scope: Scope) -> str:
    """A product that skips terms by the value of one operand."""
    draw = scope.draw
    cell, left, right = "out[y * m + x]", "a[y * 12 + k]", draw.pick(["b[k * m + x]", "b[x * 12 + k]"])
    term = draw.pick([f"{cell} += {left} * {right};", f"{cell} = {right};", f"if ({right} < {cell}) {cell}--;"])
    terms, columns, test = header("k", "0", "12", draw), header("x", "0", "m", draw), f"{left} > {draw.pick('057')}"
    bodies = [
        f"{terms} {{\nif (!({test})) continue;\n{columns} {term}\n}}",
        f"{columns}\n{terms} if ({test}) {{ {term} }}",
        f"{columns} {{\n{draw.maybe(2, f'{cell} = 1;')}\n{terms} {{\nif ({test}) continue;\n{term}\n}}\n}}",
    ]
    return f"""\
element *out = {draw.pick(["c", "c", "a + 2000"])};
n = {draw.pick([66, 70, 5])}, m = {draw.pick([128, 67])};
{SPREAD}
{header("y", "0", "n", draw)}
{draw.pick(bodies)}"""


def private_row(scope: Scope) -> str:
    """A product that sums each row in a private array, and reads it at the same columns or at others."""
    draw = scope.draw
    columns, later = header("x", "0", "m", draw), header("x", draw.pick("0001"), "m", draw)
    cleared = [
        "element row[130] = {0};",
        f"element row[m + 1];\n{columns} row[x] = {draw.pick(['0', 'out[y * m + x]'])};",
    ]
    return f"""\
element *out = {draw.pick(["c", "c", "b + 1500"])};
n = {draw.pick([66, 70, 5])}, m = {draw.pick([128, 67])};
{SPREAD}
{header("y", "0", "n", draw)} {{
{draw.pick([*cleared, *cleared, "element row[130] = {1};"])}
{header("k", "0", "11", draw)}
{columns} row[x] += a[y * 11 + k] * b[k * m + x];
{later} out[y * m + x] {draw.pick(["=", "+="])} row[{draw.pick(["x"] * 5 + ["m - 1 - x"])}];
}}"""


def batch(scope: Scope) -> str:
    draw = scope.draw
    side = draw.pick([4, 3, 7, 8, 12])
    cell, left = f"c[(e * {side} + i) * {side} + j]", f"a[(e * {side} + i) * {side} + k]"
    right = draw.pick([f"b[(e * {side} + k) * {side} + j]", f"b[j * {side} + k]"])
    loops = "\n".join(header(name, "0", str(side), draw) for name in "ijk")
    region = f"{SPREAD} {draw.pick(['', 'collapse(3)'])}\n{header('e', '0', 'n', draw)}\n{loops}"
    return f"n = {draw.pick([75, 3, 0])};\n{region} {draw.maybe(5, 'if (k != j) ')}{cell} += {left} * {right};"


def triangle(scope: Scope) -> str:
    draw = scope.draw
    stride = draw.pick(["n", "101"])
    start, end = draw.pick([("i", "n"), ("i + 1", "n"), ("0", "i + 1"), ("0", "i"), ("i / 2", "n")])
    cell, mirror = f"c[i * {stride} + j]", f"c[j * {stride} + i]"
    is_half = start != "i / 2"
    beside = draw.pick(["", f"c[i * {stride} + i] += 2;", "a[13000 + i] = 1;"])
    opening, closing = "", ""
    terms = draw.pick(["0; k < m"] * 4 + ["0; k <= j", "j; k < n", "i; k < j", "j; k <= i", "0; k < i"])
    if draw.one_in(3):
        inside, outside = f"j >= {start}", f"j < {start}"
        if start == "0":
            inside, outside = f"{end} > j", f"j >= {end}"
        if not is_half and draw.one_in(2):
            inside, outside = draw.shuffled(["i != j + 3", "i == j + 3"])
        other = f"a[i * {stride} + j] = j;" if is_half else f"{cell} = j;"
        forms = [(f"if ({inside}) {{", "}"), (f"if ({outside}) continue;", "")]
        forms += [(f"if ({inside}) {{", f"}} else {other}"), (f"if ({outside}) {{\n{other}\ncontinue;\n}}", "")]
        opening, closing = draw.pick(forms)
        start, end = "0", "n"
    return f"""\
n = {draw.pick([101, 55, 5])}, m = {draw.pick([9, 20, 1])};
{SPREAD}
{header("i", "0", "n", draw)} {{
{beside}
for (counter j = {start}; j < {end}; j++) {{
{opening}
{draw.maybe(2, f"{cell} = 0;")}
for (counter k = {terms}; k++) {cell} += {draw.pick(["b[k * n + i]", "b[i * m + k]"])} * b[k * n + j];
{draw.maybe(2, f"{mirror} = {cell} + 1;") * is_half}
{closing}
}}
}}"""
