"""The directives and loop headers that the scenes of `reuse` and `products` share."""

from .draw import Draw

# The length of the arrays `a`, `b` and `c`.
ALL = 14000
SPREAD = "#pragma omp target teams distribute parallel for"


def header(name: str, start: str, end: str, draw: Draw) -> str:
    test = draw.pick([f"{name} < {end}"] * 4 + [f"{name} <= {end} - 1"] * (end == "m"))
    return f"for (counter {name} = {start}; {test}; {draw.pick([f'{name}++'] * 4 + [f'{name} += 1'])})"


def few_teams(draw: Draw) -> str:
    return draw.maybe(3, draw.pick(["num_teams(3)", "num_teams(2) thread_limit(40)", "num_teams(n / 64 + 2)"]))


def plane(draw: Draw, start: int, body: str, clauses: str = "") -> str:
    """Loops over `y` and `x` that keep `start` away from the edges."""
    clauses += draw.maybe(4, " map(to: n, m)")
    loops = f"{header('y', str(start), f'n - {start}', draw)}\n{header('x', str(start), f'm - {start}', draw)}"
    return f"{SPREAD} {draw.pick(['collapse(2)', ''])} {few_teams(draw)} {clauses}\n{loops} {{\n{body}\n}}"
