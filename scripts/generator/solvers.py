"""Two sweeps over each column in opposite directions, as in a tridiagonal solver. They aim at Carry.

An iteration keeps to its own column of `c` and of `b`. The levels run from 0 to `top`, with a margin on each side.
"""

from .draw import Draw
from .headers import SPREAD
from .scope import Scope

MARGIN = 2


def cell(array: str, level: str) -> str:
    return f"{array}[{level} + {MARGIN}]" if array in "vw" else f"{array}[({level} + {MARGIN}) * n + x]"


def sweep(draw: Draw, is_rising: bool, top: str, body: list[str]) -> str:
    low, high = draw.pick(["0", "1", "1", "0", "2"]), draw.pick([top, top, f"{top} - 1", f"{top} - 1", f"{top} - 2"])
    header = f"k = {low}; k <= {high}; k++" if is_rising else f"k = {high}; k >= {low}; k--"
    return f"for (level {header}) {{\n{''.join(body)}}}"


def update(draw: Draw, array: str, before: str, others: list[str]) -> str:
    """A store to the level's element, which may load that, the one before, and other arrays."""
    terms = [cell(array, level) for level in draw.pick([["k"], [before], ["k", before], ["k", before], []])]
    terms += [cell(other, draw.pick(["k"] * 5 + [before, "k + 1"])) for other in others if not draw.one_in(4)]
    terms += [cell(array, "k + 2")] * draw.one_in(20)
    return f"{draw.maybe(20, 'if (k % 3) ')}{cell(array, 'k')} = (long)({' + '.join([*terms, 'state++'])}) % 97;\n"


def solver(scope: Scope) -> str:
    draw, is_rising = scope.draw, not scope.draw.one_in(4)
    top = draw.pick(["m"] * 3 + ["40", "70", "12", "box.m"])
    back, forth = ["k - 1", "k + 1"] if is_rising else ["k + 1", "k - 1"]
    stored = draw.shuffled(["c", "v", "w", "b"])[: draw.between(1, 3)]
    first = [update(draw, array, back, ["a", *stored[:at][: draw.one_in(3)]]) for at, array in enumerate(stored)]
    results = draw.pick([["c"], ["c"], ["c"], ["v", "c"]])
    second = [update(draw, array, forth, [it for it in stored if it != array]) for array in results]

    def aside() -> str:
        level = draw.pick([top if is_rising else "0"] * 3 + ["1", "3"])
        return draw.maybe(3, f"{cell(draw.pick(['c', 'c', 'v']), level)} += {cell(draw.pick(stored), level)};")

    clause = draw.maybe(4, "private(v, w)")
    arrays = f"element v[104], w[{draw.pick([104, 128])}];"
    return f"""\
typedef {draw.pick(["int", "int", "long"])} level;
n = {draw.pick([70, 33])}, m = {draw.pick([40, 63, 64, 65, 66, 90, 3, 0])};
struct {{ int m; }} box = {{m}};
{arrays if clause else ""}
{SPREAD} {clause} map(to: box)
for (int x = 0; x < n; x++) {{
{"" if clause else arrays}
int state = x;
for (int k = 0; k < 104; k++) v[k] = k % 5, w[k] = k % 7;
{sweep(draw, is_rising, top, first)}
{aside()}
{draw.maybe(25, "if (x % 2) continue;")}
{sweep(draw, not is_rising, top, second)}
{aside()}
{cell("c", "-2")} = {" + ".join(cell(it, "2") for it in stored if it == "b" or draw.one_in(4)) or "state"};
}}"""
