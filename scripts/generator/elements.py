"""A team for each element, whose parallel loops reread a small table and the element's own block."""

from .headers import ALL
from .scope import Scope


def elements(scope: Scope) -> str:
    draw = scope.draw
    side = draw.pick([4, 8, 5, 2, 12])
    block, is_one_parallel = side * side, draw.one_in(3)
    threads = draw.maybe(4, "num_threads(24)")
    directive = "#pragma omp for" if is_one_parallel else f"#pragma omp parallel for {threads}"

    def load() -> str:
        row, column = (draw.pick([name] * 3 + [f"({side - 1} - {name})"]) for name in draw.shuffled("ijk")[:2])
        at = f"{row} * {side} + {column} {draw.pick(['', '', '', '+ 1', f'+ {side // 2}', '+ turn'])}"
        # The array ends before the last row of `tail` does.
        if draw.one_in(8):
            return f"(k < 1 ? tail[j * {side} + k] : 1)"
        return draw.pick([f"table[{at}]", f"table[{at}]", f"own[{at}]", f"in[{2 * block} * e + {at}]", "b[k + n]"])

    def part(target: str, more: str) -> str:
        guard = draw.pick([""] * 6 + ["if (k != j) ", "if (i == 1) continue;\n", "if (e > 99) "])
        start, step = draw.pick([0, 0, 0, 1]), draw.pick(["k++"] * 6 + ["k += 2"])
        nest = f"for (counter i = 0; i < {side}; i++)\nfor (counter j = 0; j < {side}; j++) {{"
        flat = f"for (counter t = 0; t < {block}; t++) {{\nconst counter i = t / {side}, j = t % {side};"
        loops = draw.pick([f"collapse(2)\n{nest}", f"collapse(2)\n{nest}", f"\n{nest}", f"\n{flat}"])
        return f"""\
{directive} {loops}
long sum = 0;
for (counter k = {start}; k < {draw.pick([str(side)] * 6 + ["m"])}; {step}) {{
{guard}sum += {load()} * {draw.pick([load(), more])};
}}
{target} = sum % 7;
}}"""

    # The last part stores where the first has loaded, if `in` is `c`.
    last = f"""\
{directive} {draw.maybe(2, "nowait") * is_one_parallel}
for (int t = 0; t < {block}; t++) c[e * {2 * block} + t] = second[{block - 1} - t];"""
    parts = [part(f"first[i * {side} + j]", "2"), part(f"second[i * {side} + j]", f"first[k * {side} + j]"), last]
    body = "\n".join(parts)
    if is_one_parallel:
        body = f"#pragma omp parallel {threads}\n{{\n{body}\n}}"
    turns = draw.pick(["const int turn = 0;"] * 4 + ["for (int turn = 0; turn < 2; turn++)"])
    return f"""\
n = {draw.pick([9, 40, 1, 0])}, m = {side};
const element *table = n ? b : NULL, *tail = b + {ALL - block + side - 1}, *in = {draw.pick(["a"] * 4 + ["c"])};
#pragma omp target teams distribute {draw.pick(["", "", "", "thread_limit(32)"])}
for (counter e = 0; e < n; e++) {{
element first[{block}], second[{block}];
const element *own = in + e * {2 * block};
{draw.maybe(8, "if (e == 2) continue;")}
{turns} {{
{body}
}}
}}"""
