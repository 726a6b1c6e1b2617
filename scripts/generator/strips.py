"""Nests that are tiled by hand, and nests whose strips only nearly make up a range.

An iteration of the outer loops writes only its own tile of `out`, so there is no race.
"""

from dataclasses import dataclass

from .draw import Draw
from .scope import Scope

SIDE = 104


@dataclass(frozen=True)
class Strips:
    """A loop over strips, the statements that work out one's ends, and the loop within it."""

    outer: str
    ends: str
    inner: str
    first: str
    # For an inner loop that counts from zero, the declaration of its place in the whole range.
    place: str = ""


def strip_mined(draw: Draw, kind: str, name: str, extent: str, least: str, is_canonical: bool) -> Strips:
    size, low, tile = draw.pick(["8", "16", "5", "size"]), draw.pick(["0", "0", "1"]), name * 2
    if draw.one_in(4):
        count = draw.pick([f"({extent} + {size} - 1) / {size}", f"{extent} / {size}", "3"])
        outer, first = f"for ({kind} {tile} = 0; {tile} < {count}; {tile}++)", f"{tile} * {size}"
    else:
        limit = draw.pick([f"< {extent}"] * 5 + [f"<= {extent} - 1", f"< {extent} / 2"])
        outer, first = f"for ({kind} {tile} = {low}; {tile} {limit}; {tile} += {size})", tile
    full, end = f"{first} + {size}{draw.maybe(12, ' - 1')}", f"{name}_end"
    if draw.one_in(3):
        own = f"{name}_in_strip"
        places = [f"{first} + {own}"] * 3 + [f"{own} + {first}", f"{first} + 1 + {own}"]
        # Where places repeat, only one thread may write them.
        place = draw.pick(places + [f"{first} + {own} / 2"] * (not is_canonical))
        tests = [size] * 3 + [f"({size} < {extent} - {first} ? {size} : {extent} - {first})", f"{size} - 1"]
        test = draw.pick(tests + [f"{size} && {first} + {own} < {extent}"] * (not is_canonical))
        test = f"{size} - 1" if "+ 1 +" in place else test
        inner = f"for ({kind} {own} = 0; {own} < {test}; {own}++)"
        return Strips(outer, "", inner, first, f"const {kind} {name} = {place};")
    forms = [
        ("", f"< ({full} < {extent} ? {full} : {extent})"),
        ("", f"< ({full} > {extent} ? {extent} : {full})"),
        ("", f"<= ({full} - 1 < {extent} - 1 ? {full} - 1 : {extent} - 1)"),
        ("", f"< {full}"),
        (f"const {kind} {end} = {least}({full}, {extent});", f"< {end}"),
        (f"{kind} {end} = {full};\nif ({end} > {extent}) {end} = {extent};", f"< {end}"),
        (f"{kind} {end} = {extent} - {first} < {size} ? {extent} - {first} : {size};", f"< {first} + {end}"),
    ]
    forms += [("", f"< {full} && {name} < {extent}")] * (not is_canonical)
    ends, test = draw.pick(forms)
    return Strips(outer, ends, f"for ({kind} {name} = {first}{draw.maybe(15, ' + 1')}; {name} {test}; {name}++)", first)


def strips(scope: Scope) -> str:
    draw, least = scope.draw, scope.scene.fresh(scope.scene.prefix + "_least")
    scope.topics.update(["passes", "strips"])
    kind, has_inner_directive = draw.pick(["int"] * 4 + ["long"]), draw.one_in(3)
    by_teams = has_inner_directive and not draw.one_in(4)
    scope.scene.definitions.append(f"static {kind} {least}({kind} u, {kind} v) {{ return u < v ? u : v; }}")
    rows, columns, terms = (
        strip_mined(draw, kind, name, extent, least, has_inner_directive)
        for name, extent in [("i", "n"), ("j", "m"), ("k", "p")]
    )
    own, other = f"out[i * {SIDE} + j]", f"a[j * {SIDE} + i]"
    if draw.one_in(3) and not has_inner_directive:
        outer = [rows, *draw.shuffled([columns, terms])]
        inner = draw.shuffled([rows, columns, terms])
        body = f"{own} = {own} * {draw.pick([1, 3])} + a[i * {SIDE} + k] * twin[k * {SIDE} + j];"
        twin = "a"
    else:
        outer, inner, twin = [rows, columns], draw.shuffled([rows, columns]), draw.pick(["a", "a", "out"])
        bodies = [f"{own} += {other};"] * 3 + [f"total += {own} = {other};", f"{own} += {rows.first};"]
        earlier = [
            f"{own} += j > {columns.first} ? twin[i * {SIDE} + j - 1] : 1;",
            f"if ({other} > 90) break;\n{own}++;",
        ]
        body = draw.pick(bodies + earlier * (not has_inner_directive))
    if draw.one_in(3):
        tests = ["i < n && j < m"] * 3 + ["j < m", "i < 20 && i < n", "j < i", "n > i && j <= i", "j <= m - 3"]
        body = f"if ({draw.pick(tests)}) {{\n{body}\n}}"
    elif draw.one_in(4):
        test = draw.pick(["i >= n || j >= m"] * 3 + ["i >= n - 2", "j >= m || j > i", "i >= n && j >= m"])
        body = f"if ({test}) {draw.pick(['continue'] * 2 + ['break'] * (not has_inner_directive))};\n{body}"
    collapse = draw.maybe(2, " collapse(2)") if outer[1] is columns else ""
    reduction = " reduction(+: total)" * ("total" in body)
    directive = "target teams distribute" + " parallel for" * (not by_teams) + collapse + reduction
    shared = f"#pragma omp parallel for{draw.maybe(2, ' collapse(2)')}{reduction}" * has_inner_directive
    newline = "\n"
    return f"""\
int all = {SIDE * SIDE}, size = {draw.pick([7, 1, 16])}, p = {draw.pick([9, 20, 0])};
n = {draw.pick([48, 1, 37, 80])}, m = {draw.pick([64, 0, 5, 50, 80])};
unsigned total = 0, *a = malloc(all * sizeof *a), *out = malloc(all * sizeof *out), *twin = {twin};
fill_unsigned(a, all, 1), fill_unsigned(out, all, 2);
#pragma omp target data map(a[:all], out[:all])
#pragma omp {directive}
{newline.join(each.outer for each in outer)} {{
{newline.join(each.ends for each in outer)}
{shared}
{newline.join(each.inner for each in inner)} {{
{newline.join(each.place for each in inner)}
{body}
}}
}}
note_bytes(out, all * sizeof *out), note_bytes(&total, sizeof total);
free(a), free(out);"""
