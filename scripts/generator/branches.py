"""Programs whose inner loops stand under conditions and jumps, over two arrays that are cut from one block.

An iteration touches only its own line of each array. The lines of `in` are those of `out`, a few elements further on,
or else they lie right before or behind them.
"""

from .draw import branch
from .scope import Scope

# A line's loops stay between 2 and `m + 2`, and its subscripts within 2 of that. So `in` may be shifted by up to 4.
LINE = "(m + 9)"
CONDITIONS = ["i % 3 == 1", "i > 0 && i < n - 1", "in[i * stride] % 2", "out[i * stride + 3] % 3", "n > m", "i < 0"]
HEADERS = [
    *["int j = 2; j < m + 2; j++"] * 6,
    "int j = 3; j < m + 2; j++",
    "int j = 3; j <= m; j++",
    "int j = 2; m + 1 > j; j++",
    "int j = m + 1; j >= 2; j--",
    "int j = 2 + i % 2; j < m + 2; j += 2",
    "int j = 2 + (i & 3); j < m + 2; j += 3",
]


def branches(scope: Scope) -> str:
    draw = scope.draw
    scope.topics.add("branches")
    n, m = draw.pick([1, 2, 7, 33]), draw.pick([0, 1, 9, 40])
    whole = f"n * {LINE}"
    places = [("0", whole), (whole, "0"), ("0", "0"), ("0", str(draw.between(1, 4))), (str(draw.between(1, 4)), "0")]
    first, second = draw.pick([*places[:2], *places])
    return f"""\
n = {n}, m = {m};
int stride = {LINE};
unsigned block[{2 * n * (m + 9)}], *out = block + {first}, *in = block + {second};
fill_unsigned(block, 2 * {whole}, {draw.below(9)});
#pragma omp target data map(block)
#pragma omp target teams distribute parallel for
for (int i = 0; i < n; i++) {{
{statements(scope, 0, "continue")}
}}
note_bytes(block, sizeof block);"""


@branch
def statements(scope: Scope, depth: int, jump: str) -> str:
    return "\n".join(statement(scope, depth, jump) for _ in range(scope.draw.pick([1, 1, 2])))


@branch
def statement(scope: Scope, depth: int, jump: str) -> str:
    draw = scope.draw
    choice, condition = draw.below(6) if depth < 2 else 0, draw.pick(CONDITIONS)
    if choice == 2:
        return f"if ({condition}) {jump};\n{loop(scope)}"
    if choice in (3, 4):
        otherwise = f" else {{\n{statements(scope, depth + 1, jump)}\n}}" if choice == 4 else ""
        return f"if ({condition}) {{\n{statements(scope, depth + 1, jump)}\n}}{otherwise}"
    if choice == 5:
        inner = statements(scope, depth + 1, draw.pick(["continue", "break"]))
        return f"for (int k{depth} = 0; k{depth} < 3; k{depth}++) {{\n{inner}\n}}"
    return loop(scope)


@branch
def loop(scope: Scope) -> str:
    draw = scope.draw
    array = draw.pick(["in", "in", "in", "out"])
    column = draw.pick(["j", "j", "j - 1", "j + 1", "j - 2", "j + 2"])
    return f"for ({draw.pick(HEADERS)}) out[i * stride + j] += 3 * {array}[i * stride + {column}] + j;"
