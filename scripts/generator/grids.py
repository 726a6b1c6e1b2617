"""Regions that are one loop nest. They aim at both sides of Widen, Restrict, Deepen, Tile and Stream."""

from dataclasses import replace

from .directives import loop, maps, pragma, spread
from .draw import branch
from .scene import SMALL, Array, Scene, Value


@branch
def stores(scene: Scene, place: str, depth: int = 1) -> str:
    """Statements that write nothing but `place`."""
    draw = scene.draw
    scene = scene.knowing(Value(place)) if draw.one_in(2) else scene
    choice = draw.below(9) if depth else 0
    if choice == 4:
        return f"if ({scene.condition()}) {{\n{stores(scene, place, 0)}\n}} else {{\n{stores(scene, place, 0)}\n}}"
    if choice == 5:
        return f"if ({scene.condition()}) continue;\n{stores(scene, place, 0)}"
    if choice == 6:
        name, kind = scene.fresh("t"), draw.pick(["int", "float", "const double", "unsigned char"])
        return f"{kind} {name} = {scene.small()};\n{stores(scene.knowing(Value(name)), place)}"
    if choice == 7:
        inner, total = loop(scene, scene.size()), scene.fresh("total")
        term = scene.knowing(indices=[inner.counter]).small()
        return f"long {total} = 0;\n{inner.header} {total} += {term};\n{place} = {total} % 97;"
    if choice == 8:
        cases = f"case 0: {stores(scene, place, 0)} break;\ncase 1:\ndefault: {stores(scene, place, 0)}"
        return f"switch ((int)({scene.small(0)}) % 3) {{\n{cases}\n}}"
    return f"{place} = {scene.small()};"


def stream(scene: Scene, out: Array) -> str:
    each = loop(scene, scene.draw.pick(["n * m", "SIDE * SIDE", "n"]))
    inputs = [Value(array.flat(each.counter)) for array in scene.readable]
    inner, here = replace(scene.knowing(*inputs), readable=[]), out.flat(each.counter)
    # Neither of these loads may start early: one follows a store, and the other may lie before its array.
    earlier = scene.readable[0].flat(f"({each.counter} - 1)")
    late = ["", "", f"{here} = (int)({here} + 1) % 97;", f"if ({each.counter} > 0) {here} = {earlier};"]
    body = f"{stores(inner, here)}\n{scene.draw.pick(late)}"
    return f"{spread(scene, maps(scene, [out]))}\n{each.header} {{\n{body}\n}}"


def plane(scene: Scene, out: Array) -> str:
    draw = scene.draw
    rows = loop(scene, scene.size())
    is_triangle = draw.one_in(6)
    columns = loop(scene, rows.counter, plain=True) if is_triangle else loop(scene, scene.size())
    i, j = rows.counter, columns.counter
    body = stores(scene.knowing(indices=[i, j]), out.at(j, i) if draw.one_in(4) else out.at(i, j))
    collapse = "" if is_triangle else draw.maybe(2, "collapse(2)")
    return f"{spread(scene, maps(scene, [out]), collapse)}\n{rows.header}\n{columns.header} {{\n{body}\n}}"


def recurrence(scene: Scene, out: Array) -> str:
    """Rows are independent, and the columns of a row are not."""
    draw = scene.draw
    rows, columns = loop(scene, scene.size()), loop(scene, scene.size(), start=1, plain=draw.one_in(2))
    i, j = rows.counter, columns.counter
    term, here = scene.knowing(indices=[i, j]).small(1), out.at(i, j)
    before, body = draw.pick(
        [
            ("", f"{here} = (int)({out.at(i, f'{j} - 1')} + {term}) % 97;"),
            ("", f"{out.at(i, f'{j} - 1')} = (int)({here} + {term}) % 97;"),
            ("", f"{out.at(i, f'{j} / 2')} = {term};"),
            ("", f"{out.at(i, '0')} = (int)({out.at(i, '0')} * 2 + {term}) % 97;"),
            ("", f"if ({here} > 80) break;\n{here} = {term};"),
            ("int carried = 1;\n", f"{here} = carried = (int)(carried * 3 + {term}) % 97;"),
        ]
    )
    return f"{spread(scene, maps(scene, [out]))}\n{rows.header} {{\n{before}{columns.header} {{\n{body}\n}}\n}}"


def contraction(scene: Scene, out: Array) -> str:
    """It leaves values of `SMALL` and more."""
    draw = scene.draw
    plain = not draw.one_in(5)
    rows, columns = loop(scene, "n", plain=plain), loop(scene, "m", plain=plain)
    i, j = rows.counter, columns.counter
    sums = loop(scene, draw.pick(["p"] * 6 + [j, i]), plain=True)
    k = sums.counter
    a, b = draw.pick(scene.readable), draw.pick(scene.readable)
    left = draw.pick([a.at(i, k)] * 4 + [a.at(k, i), a.at(i, f"({k} + {j}) % SIDE")])
    right = draw.pick([b.at(k, j)] * 3 + [b.at(j, k), b.at(j, k), b.at(k, f"({i} + {j}) / 2")])
    factor, here = draw.maybe(3, "2 * "), out.at(i, j)
    guard = draw.pick([""] * 9 + [f"if ({k} != {j}) ", f"if ({left} > 50) ", f"if ({k} > {j}) break; else "])
    if draw.one_in(8):
        guard, left = f"if ({k} > 0) ", a.at(i, f"{k} - 1")
    if draw.one_in(10):
        right = f"((int){right} / (n - {i}))"
    kind = draw.pick([out.element] * 3 + ["double"])
    body = draw.pick(
        [
            f"{kind} sum = 0;\n{sums.header} {guard}sum += {left} * {right};\n{here} = {factor}sum;",
            f"{kind} sum = 1;\n{sums.header} {guard}sum += {factor}{left} * {right};\n{here} = sum + offset * {here};",
            f"{here} = 0;\n{sums.header} {guard}{here} += {factor}{left} * {right};",
            f"{here} *= scale;\n{sums.header} {guard}{here} += {left} * {right};",
            f"{sums.header} {guard}{here} = {here} + {left} * {right};",
            f"{kind} sum = 0;\n{sums.header} {guard}sum += {left} * {right} + ((int)sum & 1);\n{here} = sum;",
            f"int left = 3;\n{sums.header} {guard}{here} += {left} * left++ + {right};",
        ]
    )
    directives = spread(scene, maps(scene, [out]), draw.maybe(2, "collapse(2)"))
    return f"{directives}\n{rows.header}\n{columns.header} {{\n{body}\n}}"


def aliased(scene: Scene, out: Array) -> str:
    """Each iteration keeps to its own row of `out` and of the first input, which may be the same array."""
    draw, (twin, *others) = scene.draw, scene.readable
    rows, columns = loop(scene, "n", plain=True), loop(scene, "m", plain=True)
    sums = loop(scene, "p", plain=True)
    i, j, k = rows.counter, columns.counter, sums.counter
    here, other = out.at(i, j), draw.pick(others).at(k, j)
    body = draw.pick(
        [
            f"{here} = (int)({twin.at(i, f'{j} / 2')} + 1) % 97;",
            f"{here} = (int)({twin.at(i, j)} + 5) % 97;\n{here} = (int)({here} + {twin.at(i, j)}) % 97;",
            f"{sums.header} {here} = (int)({here} + {twin.at(i, k)} * {other}) % 97;",
            f"{out.element} sum = 0;\n{sums.header} sum += {twin.at(i, k)} * {other};\n{here} = (int)sum % 97;",
        ]
    )
    # The caller's `target data` holds the arrays.
    return f"{spread(replace(scene, resident=True), [])}\n{rows.header}\n{columns.header} {{\n{body}\n}}"


def reduction(scene: Scene, _: Array) -> str:
    draw = scene.draw
    each, result = loop(scene, scene.size()), scene.fresh("r")
    term = scene.knowing(indices=[each.counter]).small()
    number, whole = draw.pick(["int", "double", "float", "long"]), draw.pick(["int", "unsigned char", "long"])
    operator, kind, update = draw.pick(
        [
            ("+", number, f"@ += {term};"),
            ("+", number, f"if ({scene.knowing(indices=[each.counter]).condition()}) @ = @ + 1;"),
            # A partial maximum starts negative, so it must not meet an unsigned term.
            ("max", number, f"if ((int)({term}) > @) @ = {term};"),
            ("min", number, f"@ = {term} < @ ? {term} : @;"),
            ("*", "unsigned", f"@ *= (unsigned)({term}) | 1;"),
            ("^", whole, f"@ ^= (int)({term});"),
            ("|", whole, f"@ |= (int)({term});"),
            ("&", whole, f"@ &= (int)({term}) | 18;"),
            ("&&", whole, f"@ = @ && {term} < 96;"),
        ]
    )
    first = 1 if operator == "&&" else 50
    if draw.one_in(3):
        length = draw.pick([3, 40])
        item = draw.pick([result, f"{result}[:{length}]"])
        declared = f"{kind} {result}[{length}];\nfor (int e = 0; e < {length}; e++) {result}[e] = {first};"
        place = f"{result}[{each.counter} * 7 % {length}]"
        noted = f"for (int e = 0; e < {length}; e++) note({result}[e]);"
    else:
        item, declared, place, noted = result, f"{kind} {result} = {first};", result, f"note({result});"
    directives = spread(scene, maps(scene, [], [item]), reduction=f"reduction({operator}: {item})")
    return f"{declared}\n{directives}\n{each.header} {{\n{update.replace('@', place)}\n}}\n{noted}"


def tally(scene: Scene, _: Array) -> str:
    draw = scene.draw
    each, bins = loop(scene, scene.size()), scene.fresh("bins")
    inner = scene.knowing(indices=[each.counter])
    place, kind = f"{bins}[(int)({inner.small(1)}) % 4]", draw.pick(["int", "long", "float", "double"])
    forms = [f"{place} += (int)({inner.small(1)});", f"{place}++;", f"{place} = {place} + 2;"]
    words = draw.pick(["target teams distribute parallel for", "target parallel for"])
    guard = draw.pick(["atomic", "atomic update"] + (["critical"] if "teams" not in words else []))
    region = f"{pragma(draw, words, *maps(scene, []))}\n{each.header} {{\n#pragma omp {guard}\n{draw.pick(forms)}\n}}"
    return f"{kind} {bins}[4] = {{0}};\n{region}\nfor (int e = 0; e < 4; e++) note({bins}[e]);"


def in_one_team(scene: Scene, out: Array) -> str:
    """Loops that are right only as long as they stay in one team."""
    draw = scene.draw
    each, kept = loop(scene, "SIDE * SIDE", start=1, plain=True), scene.fresh("kept")
    i, here = each.counter, out.flat(each.counter)
    term = scene.small(1)
    chained = f"{here} = (int)({out.flat(f'({i} - 1)')} + {term} + 1) % 97;"
    cell = "scratch[omp_get_thread_num()]"
    clause, body = draw.pick(
        [
            ("num_threads(1)", chained),
            ("if(parallel: 0)", chained),
            ("ordered", f"#pragma omp ordered\n{chained}"),
            ("ordered schedule(static, 2)", f"#pragma omp ordered\n{chained}"),
            ("num_threads(4)", f"{cell} = {i} % {SMALL};\n{here} = {cell};"),
            (f"lastprivate({kept})", f"{here} = {kept} = (int)({i} + {term}) % 97;"),
            (f"linear({kept}: 2)", f"{here} = {kept} % 97;\n{kept} += 2;"),
            ("", "#pragma omp critical\nscratch[ticket++ % 4] += 1;"),
        ]
    )
    directive = pragma(draw, "target parallel for", *maps(scene, [out]), clause)
    noted = f"note({kept});" + ("" if cell in body else "\nnote(scratch[0] + 3 * scratch[3]);")
    return f"int {kept} = 1, ticket = 0, scratch[4] = {{0}};\n{directive}\n{each.header} {{\n{body}\n}}\n{noted}"
