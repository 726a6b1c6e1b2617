"""The loops of `rows`, written as applications write them: in functions, under conditions, with advancing pointers."""

import re
from collections.abc import Callable

from . import rows
from .directives import pragma
from .draw import branch
from .rows import SIDE, Row
from .scope import Scope


def spellings(scope: Scope) -> str:
    scope.topics.add("spellings")
    whole = scope.draw.pick([None] * 12 + [collapsed, collapsed, digits, interleaved, images, images])
    if scope.draw.one_in(10):
        return rows.region(scope, recurrence, by_rows=False)
    return whole(scope) if whole else rows.region(scope, part, by_rows=True)


@branch
def part(row: Row) -> str:
    forms: list[Callable[[Row], str]] = [called, called, advancing, advancing, guarded, guarded, nested, copied]
    forms += [counted, counted, bounded]
    return row.draw.pick([*forms, assigned, recurrence, recurrence, tally, extreme, in_parallel])(row)


def called(row: Row) -> str:
    """A function with a loop, or an accessor, whose names may be those of the caller."""
    draw, name, g = row.draw, row.scene.fresh(row.scene.prefix + "_f"), row.holder
    first, second, count, counter = draw.pick([("u", "v", "count", "e"), ("a", "out", "m", "i"), ("b", "y", "n", "j")])
    element, kind = row.element_type, draw.pick(["int", "int", "long", "size_t"])
    pointer = draw.pick([f"const {element} *{first}", f"const {element} {first}[]"])
    head = f"({kind} {count}, {pointer}, {element} *{second})"
    loop = f"for ({kind} {counter} = 0; {counter} < {count}; {counter}++)"
    if draw.one_in(4):
        loop, at = f"for (int left = {count}; left > 0; left--, {count}--)", f"{count} - 1"
    else:
        at = counter
    source = draw.pick([f"{g}a + i * stride", f"&{g}a[i * stride + 1]", f"{g}b", f"{g}twin + i * stride"])
    arguments = f"({draw.pick([g + 'm', g + 'm', g + 'p', g + 'ends[i]', '20'])}, {source}, {g}out + i * stride)"
    if draw.one_in(4):
        row.scene.definitions.append(
            f"static {element} {name}(const {element} *{first}, long {count}) {{ return {first}[{count}]; }}"
        )
        return f"{row.header('j', 'm')} {row.own('out', 'j')} += {name}({g}a, i * stride + j) * {name}({g}b, j);"
    if draw.one_in(3):
        row.scene.definitions.append(f"static void {name}{head} {{\n{loop} {second}[{at}] += {first}[{at}];\n}}")
        return draw.pick(["{};", "if (i % 3) {};"]).format(name + arguments)
    store = draw.maybe(4, f" {second}[{at}] = sum;")
    result = draw.pick(["sum", "sum", "sum / 2.0", f"sum + {first}[0]"])
    body = f"{element} sum = 0;\n{loop} {{ sum += {first}[{at}] * {second}[{at}];{store} }}\nreturn {result};"
    row.scene.definitions.append(f"static {element} {name}{head} {{\n{body}\n}}")
    uses = ["Y = @;", "Y += @;", "{ element sum = @; Y += sum; }", "Y = i % 2 ? @ : 1;", "if (@ > 9) Y = 2;"]
    uses += ["Y = @ + @;"] * (not store)
    return draw.pick(uses).replace("Y", g + "y[i]").replace("@", name + arguments)


def advancing(row: Row) -> str:
    """A pointer or an index that moves with the loop, once in each iteration or not."""
    draw, g = row.draw, row.holder
    start, amount = draw.pick([("i * stride", "1"), ("i * stride", "1"), ("i", "stride"), ("i * stride + 102", "-1")])
    is_pointer = not draw.one_in(3)
    declaration = f"element *at = {g}a + {start};" if is_pointer else f"{draw.pick(['int', 'long'])} at = {start};"
    load = "*{}" if is_pointer else g + "a[{}]"
    step = {"1": draw.pick(["at++", "++at", "at += 1"]), "-1": draw.pick(["at--", "at -= 1"])}.get(
        amount, "at += stride"
    )
    target = draw.pick(["sum", row.own("out", "j")])
    header, plain = row.header("j", "m"), f"{target} += {load.format('at')};"
    forms = [
        f"{header[:-1]}, {step}) {plain}",
        f"{header} {{\n{plain}\n{step};\n}}",
        f"{header} {{\n{step};\n{plain}\n}}",
        f"{header} {{\nif (j % 3) {step};\n{plain}\n}}",
        f"{header} {{\nif (j % 3 == 0) continue;\n{plain}\n{step};\n}}",
    ]
    forms += [f"{header} {target} += {load.format(step)};"] * 3 * ("=" not in step)
    later = draw.maybe(5, f" + {load.format('at')}")
    if not row.declares_counters:
        again = declaration.split(" at = " if not is_pointer else "*at = ")[1].rstrip(";")
        first, rest = header.removeprefix("for (").split(";", 1)
        forms += [f"for ({', '.join(draw.shuffled([first, f'at = {again}']))};{rest[:-1]}, {step}) {plain}"] * 3
    elif not is_pointer and row.counter == "int":
        forms += [f"{header.replace(';', f', at = {start};', 1)[:-1]}, {step}) {plain}"] * 3
    return f"{{\nelement sum = 0;\n{declaration}\n{draw.pick(forms)}\n{g}y[i] += sum{later};\n}}"


def counted(row: Row) -> str:
    """A loop along the line that counts with `while`, with a pointer or down to zero, or has two bounds."""
    draw, g = row.draw, row.holder
    target = draw.pick(["sum", "sum", "to[at - from]", "*to++"])
    use, start = f"{target} += from[left];".replace("at - from", "left"), draw.pick(["0", "first", f"{g}ends[i] % 3"])
    between = draw.pick(["", "", "first = 2;", "sum = 1;", f"{g}y[i] += 1;"])
    skip, early = draw.maybe(5, "if (first++ % 4 == 1) continue;"), draw.maybe(6, "if (sum > 50) break;")
    bound = draw.pick(["at < end", "at != end", f"at < from + {g}m"])
    name = row.scene.fresh(row.scene.prefix + "_least")
    row.scene.definitions.append(f"static inline int {name}(int u, int v) {{ return u < v ? u : v; }}")
    limits = draw.pick([f"left < {g}m && left < first + 40", f"left < {name}({g}m, first + 40)"])
    forms = [
        f"left = {start};\n{between}\nwhile (left < {g}m) {{\n{skip}{early}\n{use}\nleft++;\n}}",
        f"left = {start};\n{between}\nwhile (left < {g}m) {use.replace('from[left]', 'from[left++]')}"
        if "to[" not in use
        else f"left = {start};\n{between}\nfor (; left < {g}m; left += 2) {use}",
        f"for (left = {start}; {limits}; left++{draw.maybe(5, ', first--')}) {use}",
        f"while ({bound}) {{\n{skip}{early}\n{target} += *at;\nat++;\n}}",
        f"for (const element *at = from, *end = at + {g}m; {bound}; ++at) {{\n{skip}\n{target} += *at;\n}}",
        f"while ({draw.pick(['left--', 'left-- > 0'])}) {{\n{skip}\n{target} += *at;\nat++;\n}}",
        f"for (int left = {g}m; left > 0; left--, at++) {target} += *at;",
        f"for ({draw.pick(['size_t', 'unsigned', 'int'])} left = {g}m; left-- > 0;) {{\n{skip}{early}\n{use}\n}}",
    ]
    later = draw.pick(["", "", "", " + left", " + (at - from)"])
    return f"""{{
element sum = 0, *to = {g}out + i * stride;
const element *from = {g}a + i * stride, *at = from, *end = from + {g}m;
int first = 1;
int left = {g}m;
{draw.pick(forms)}
{g}y[i] += sum{later};
}}"""


def bounded(row: Row) -> str:
    """A loop whose bound is a local variable, which may change before it."""
    draw, g = row.draw, row.holder
    declaration = draw.pick(
        [f"const int last = {g}m;", f"int all = {g}m + 1, last = all - 1;", f"int last = {g}ends[i];"]
    )
    change = "" if "const" in declaration else draw.maybe(4, "if (i % 2) last /= 2;")
    loop = f"for (int j = 1; j <= last; j++) {row.own('out', 'j')} += {row.element('a', 'i', 'j')};"
    block = f"{{\n{declaration}\n{change}\n{loop}\n}}"
    return draw.pick([block, f"do {block} while (0);"])


def guarded(row: Row) -> str:
    draw, own = row.draw, f"{row.holder}y[i]"
    condition = draw.pick(["i % 3", f"{row.holder}ends[i] > 3", f"{own} > 5", "p"])
    forms = [
        "if (?) {{\n{}\n}}",
        "if (?) {{\n{}\n}} else {{\n{}\n}}",
        "if (!(?)) continue;\n{}",
        f"if (!(?)) {{{{\n{own} = 4;\ncontinue;\n}}}}\n{{}}",
    ]
    return draw.pick(forms).replace("?", condition).format(rows.part(row), rows.part(row))


def nested(row: Row) -> str:
    """A sequential loop around loops along the line."""
    draw = row.draw
    inner = [draw.pick([rows.along, rows.total])(row) for _ in range(draw.between(1, 2))]
    jump = draw.maybe(3, f"if ({draw.pick(['k == 2', row.holder + 'y[i] > 40'])}) {draw.pick(['break', 'continue'])};")
    header = f"for ({row.counter + ' ' if row.declares_counters else ''}k = 0; k < {draw.pick(['3', 'p % 4'])}; k++)"
    return "\n".join([header + " {", *draw.shuffled([*inner, jump]), "}"])


def copied(row: Row) -> str:
    draw, g = row.draw, row.holder
    size = draw.pick([f"{g}m * sizeof(element)", f"sizeof *a * {g}m", f"{g}m * 2"])
    line = draw.pick([f"{g}out + i * stride + 1", f"&{g}out[i * stride + 1]"])
    return draw.pick([f"memset({line}, 0, {size});", f"memcpy({line}, {g}a + i * stride, {size});"])


def assigned(row: Row) -> str:
    """An offset that gets its value after its declaration."""
    draw, g = row.draw, row.holder
    again = draw.maybe(4, "if (i % 2) line++;\n")
    loop = f"{row.header('j', 'm')} {row.own('out', 'j')} += {g}a[line + j];"
    return f"{{\nlong {draw.pick(['line', 'other = 2, line', 'line, other'])};\nline = i * stride;\n{again}{loop}\n}}"


def recurrence(row: Row) -> str:
    """Each element of the line depends on its neighbours."""
    draw, counter = row.draw, row.counter + " " if row.declares_counters else ""
    header = draw.pick([f"for ({counter}j = 2; j <= m; j++)", f"for ({counter}j = m; j > 1; j--)"])
    near = ["j + 1" if "--" in header else "j - 1"] * 4 + ["j - 1", "j + 1", "j - 2", "j + 2", "j"]
    reads = [row.own("out", draw.pick(near)) for _ in range(draw.between(1, 2))]
    store = f"{row.own('out', 'j')} {draw.pick(['=', '+='])} ({' + '.join(reads)}) / 4 + {rows.term(row)};"
    return f"{header} {draw.pick([store] * 4 + ['if (j % 5) ' + store])}"


def tally(row: Row) -> str:
    """Atomic counts in an array of integers, at subscripts from data."""
    draw = row.draw
    value = f"(int){row.element('a', 'i', 'j')}"
    subscript = draw.pick([value, f"{value} % 7", f"(unsigned char){value}", f"{value} * 700", "j"])
    update = draw.pick(["++", " += 3", " -= j"])
    return f"{row.header('j', 'm')} {{\n#pragma omp atomic\ncounts[{subscript}]{update};\n}}"


def extreme(row: Row) -> str:
    """The place of the line's greatest or least value, of which there are several."""
    draw, value = row.draw, row.element("a", "i", "j")
    if draw.one_in(3):
        best = re.sub(r"\bj\b", draw.pick(["place"] * 5 + ["place / 2"]), value)
        loop = f"{row.header('j', 'm')}\nif ({value} {draw.pick(['>', '<', '>='])} {best}) place = j;"
        return f"{{\n{row.counter} place = 1;\n{loop}\n{row.holder}y[i] += place;\n}}"
    test = draw.pick([f"{value} > best", f"{value} < best", f"best < {value}", f"{value} >= best"])
    update = "\n".join(draw.shuffled([f"best = {value};", f"place = {draw.pick(['j', 'j', 'j + i'])};"]))
    loop = f"{row.header('j', 'm')}\nif ({test}) {{\n{update}\n}}"
    opening = f"element best = {draw.pick(['0', '6', '99'])};\nint place = 200;"
    return f"{{\n{opening}\n{loop}\n{row.holder}y[i] += best + place;\n}}"


def in_parallel(row: Row) -> str:
    """An inner `parallel for`, which has threads only under a plain `distribute`."""
    draw, cell = row.draw, row.own("out", "j")
    loop = f"{pragma(draw, 'parallel for')}\n{row.header('j', 'm')} {cell} += factor * {row.element('a', 'i', 'j')};"
    factor = draw.pick(["2", f"{row.holder}b[i]", row.own("out", "1")])
    around = draw.pick(["", row.header("k", "p")])
    row.prefers_teams = True
    return f"{around} {{\nconst element factor = {factor} / 64 + 1;\n{loop}\n}}"


def collapsed(scope: Scope) -> str:
    """A loop over all cells that finds its row and column by division. Its factors may be negative."""
    draw = scope.draw
    kind, signs = draw.pick(["int"] * 3 + ["long"]), draw.pick([(1, 1)] * 5 + [(-1, -1), (1, -1), (-1, 1)])
    bound = draw.pick(["rows * columns", "columns * rows", "total", "total - 1"])
    column = draw.pick(["t % columns", "t - i * columns", "t % rows"])
    body = draw.pick(
        [
            "out[t] = a[t] + 100 * i + j;",
            "out[labs(j) * labs(rows) + labs(i)] = a[t];" if "rows" not in column else "out[t] = j;",
            "int sum = 0;\nfor (int k = 0; k < 9; k++) sum += a[labs(i) * 9 + k] * a[k * 60 + labs(j)];\nout[t] = sum;",
        ]
    )
    return f"""\
{kind} rows = {signs[0] * draw.pick([37, 1, 52])}, columns = {signs[1] * draw.pick([52, 3, 0, 60])};
{kind} total = rows * columns;
int *a = malloc({SIDE * SIDE} * sizeof *a), *out = calloc({SIDE * SIDE}, sizeof *out);
fill_int(a, {SIDE * SIDE}, 1);
{draw.maybe(6, "rows /= 2;") if "total" in bound and "out[t]" in body and "rows" not in column else ""}
#pragma omp target teams distribute parallel for map(a[:{SIDE * SIDE}], out[:{SIDE * SIDE}])
for ({kind} t = 0; t < {bound}; t++) {{
{kind} i = t / columns{draw.pick([",", f";{chr(10)}const {kind}"])} j = {column};
{body}
}}
settle_int(out, {SIDE * SIDE}), free(a), free(out);"""


def digits(scope: Scope) -> str:
    """A loop over three or four lengths, whose body takes its counter apart. A few divisors do not fit the bound."""
    draw = scope.draw
    alike = [("int", "int")] * 3 + [("long", "long"), ("long", "int"), ("size_t", "size_t")]
    mixed_types = [("size_t", "int"), ("unsigned", "unsigned"), ("unsigned", "int"), ("int", "size_t")]
    kind, own = draw.pick([*alike, *mixed_types, ("size_t", "unsigned"), ("long", "unsigned")])
    names = ["across", "down", "deep", "many"][: draw.between(3, 4)]
    sizes = [draw.pick(each) for each in ([37, 16, 3, 0], [5, 1, 18], [3, 2], [2, 1])]
    signs = [draw.pick([1] * 4 + [-1] * ({kind, own} <= {"int", "long"})) for _ in names]
    lengths = [draw.pick([name] * 5 + [str(size or 1)]) for name, size in zip(names, sizes, strict=False)]
    # Under an unsigned counter, only a pair of negative lengths lets the loop end.
    if own == "int" and kind not in ("int", "long") and lengths[:2] == names[:2] and draw.one_in(3):
        signs[:2] = [-1, -1]

    def product(factors: list[str]) -> str:
        return f"({f'({kind})' * (kind != own)}{' * '.join(draw.shuffled(factors))})"

    lines, by_scratch = [], draw.one_in(3)
    for at, length in enumerate(lengths):
        quotient = draw.pick([f"t / {product(lengths[:at])}", " / ".join(["t", *lengths[:at]])]) if at else "t"
        forms = [f"{quotient} % {length}"] * 6 + [f"{quotient} % {lengths[at - 1]}"]
        forms += [f"t % {product(lengths[: at + 1])} / {product(lengths[:at])}"] * 2 if at else []
        value = draw.pick(forms + [quotient] * 6 * (at + 1 == len(lengths)))
        lines.append(
            f"const {draw.pick([own] * 3 + [kind, 'int'])} d{at} = {f'rest % {length}' if by_scratch else value};"
        )
        lines += [f"rest /= {length};"] * by_scratch
    mixed = " + ".join(f"{7**at} * d{at}" for at in range(len(names)))
    extra = draw.pick(["0", f"t / {lengths[0]}", f"t % {product(lengths[:2])}", "a[t]", "rest" * by_scratch or "t"])
    values = ", ".join(f"{name} = {sign * size}" for name, sign, size in zip(names, signs, sizes, strict=False))
    newline = "\n"
    return f"""\
{own} {values};
{kind} total = {product(lengths)};
{draw.pick(["", "", "total += 0;", "total -= total > 0;"])}
int *a = malloc({SIDE * SIDE} * sizeof *a), *out = calloc({SIDE * SIDE}, sizeof *out);
fill_int(a, {SIDE * SIDE}, 1);
#pragma omp target teams distribute parallel for map(a[:{SIDE * SIDE}], out[:{SIDE * SIDE}])
for ({kind} t = 0; t < {draw.pick(["total", product(lengths)])}; t++) {{
{f"{kind} rest = t;" * by_scratch}
{newline.join(lines)}
out[t] += {mixed} + {extra};
}}
note_bytes(out, {SIDE * SIDE} * sizeof *out), note_whole(total), free(a), free(out);"""


def images(scope: Scope) -> str:
    """Loops over the rows and columns of some images, which may lie without a gap. Lengths may be negative."""
    draw = scope.draw
    kind, wide = draw.pick(["int"] * 4 + ["long"]), draw.maybe(4, "(size_t)")
    pitch = draw.pick(["w"] * 5 + ["(w + 1)", "h"])
    offset, element = draw.pick(
        [
            ("", f"a[({wide}z * h + y) * {pitch} + x]"),
            ("", f"a[{wide}z * 700 + y * {pitch} + x]"),
            (f"const int *row = a + ({wide}z * h + y) * {pitch};", "row[x]"),
            (f"const int *row = &a[z * 700 + y * {pitch}];", "*(row + x)"),
            (f"const {kind} first = y * {pitch};", "a[first + x + z]"),
        ]
    )
    term = draw.pick([element] * 5 + [f"{element} * y", f"{element} + (x > 2)", f"{element} + (y * w + x) % 7"])
    skip = draw.pick([""] * 4 + [f"if ({element} == 3) {jump};" for jump in ("continue", "break")])
    own = draw.pick([f"{kind} "] * 3 + [""])
    down, across = f"for ({own}y = 0; y < h; y++)", f"for ({own}x = 0; x < w; x++)"
    loops = f"{down} {{\n{offset}\n{across} {{\n{skip}\nsum += {term};\n}}\n}}"
    private, each = "private(y, x)" * (not own), "for (int z = 0; z < 5; z++)"
    spread, shared = "target teams distribute parallel for", f"#pragma omp parallel for reduction(+: sum) {private}"
    cell = f"{offset}\nfor (int k = 0; k < 9; k++) out[(z * 9 + k) * 150 + y * w + x] += k * {term};"
    words, code = draw.pick(
        [
            (f"{spread} {private}", f"{each} {{\nint sum = 0;\n{loops}\nout[z] = sum;\n}}"),
            ("target teams distribute", f"{each} {{\nint sum = 0;\n{shared}\n{loops}\nout[z] = sum;\n}}"),
            (f"{spread} collapse(3)", f"{each} {down} {across} {{\n{cell}\n}}"),
            (f"{spread} collapse(3) {private} schedule(static, 3)", f"{down} {across} {each} {{\n{cell}\n}}"),
        ]
    )
    code = re.sub(r"\b[hw]\b", draw.pick([""] * 3 + ["held.", "g->"]) + r"\g<0>", code)
    height, width = draw.pick([(7, 20), (7, 20), (12, 11), (1, 70), (0, 9), (-4, -9), (4, -9), (-4, 9)])
    return f"""\
{kind} h = {height}, w = {width}, y, x;
struct {{ {kind} h, w; }} held = {{h, w}}, kept = held, *g = &kept;
int *all = malloc({SIDE * SIDE} * sizeof *all), *a = all + 400, *out = calloc({SIDE * SIDE}, sizeof *out);
fill_int(all, {SIDE * SIDE}, 1);
#pragma omp target data map(all[:{SIDE * SIDE}], out[:{SIDE * SIDE}], g[:1])
#pragma omp {words}
{code}
note_bytes(out, {SIDE * SIDE} * sizeof *out), free(all), free(out);"""


def interleaved(scope: Scope) -> str:
    """Groups of neighbouring numbers, of which an iteration touches all or some. The arrays may be one."""
    draw = scope.draw
    element, group = draw.pick(["float", "double", "short"]), draw.pick([2, 2, 4, 3, 8])
    touched = draw.shuffled(range(group))[draw.pick([0, 0, 0, 1]) :]
    statements = [
        f"{draw.maybe(9, 'if (i % 3) ')}to[{group} * i + {each}] {draw.pick(['=', '+='])} "
        f"from[i * {group} + {other}] + {draw.pick(['i % 5', f'to[{group} * i + {other}]'])};"
        for each, other in zip(touched, draw.shuffled(touched), strict=True)
    ]
    return f"""\
{element} *all = malloc(2000 * sizeof *all), *to = all + {draw.below(3)};
{element} *from = {draw.pick(["all + 1000", "all + 1001", "to"])};
fill_{element}(all, 2000, 1);
#pragma omp target data map(all[:2000])
#pragma omp target teams distribute parallel for
for (int i = 0; i < 11 * n; i++) {{
{chr(10).join(statements)}
}}
settle_{element}(all, 2000), free(all);"""
