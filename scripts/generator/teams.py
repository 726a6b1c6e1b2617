"""Regions with sequential code around their parallel parts. They aim at Team kernels, Pack and Unnest."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .directives import loop, maps, pragma, schedule, tuning
from .draw import Draw, branch
from .scene import Array, Scene, Value

# A row of SIDE values that only one team touches.
Line = Callable[[str], str]


@dataclass(frozen=True)
class Team:
    scene: Scene
    lines: list[Line]
    scalars: list[str]
    in_loop: bool = False

    @property
    def draw(self) -> Draw:
        return self.scene.draw

    def sequential(self) -> Scene:
        """Sequential code may read anything of the team's."""
        return self.scene.knowing(*(Value(line(self.scene.index())) for line in self.lines))


def teams(scene: Scene, out: Array) -> str:
    draw = scene.draw
    rows = loop(scene, scene.size())
    team = Team(scene.knowing(indices=[rows.counter]), [lambda j: out.at(rows.counter, j)], [])
    directive = pragma(draw, "target teams distribute", *maps(scene, [out]), *tuning(scene, ["teams", "distribute"]))
    return f"{directive}\n{rows.header} {{\n{body(team, depth=draw.below(3))}\n}}"


def lone_team(scene: Scene, out: Array) -> str:
    team = Team(scene, [lambda j: out.at("0", j), lambda j: out.at("SIDE - 1", j)], [])
    return f"{pragma(scene.draw, 'target', *maps(scene, [out]))}\n{{\n{body(team, depth=2)}\n}}"


def small_teams(scene: Scene, out: Array) -> str:
    """A team for each element, with short loops. Some have one copy of a variable, or ask for their threads."""
    draw = scene.draw
    cells, each = loop(scene, "SIDE * SIDE"), loop(scene, scene.size())
    here, j, kept = out.flat(cells.counter), each.counter, scene.fresh("kept")
    term, summed = scene.knowing(Value(here), indices=[j]).small(1), f"reduction(+: {kept})"
    first = draw.pick([scene.small(0), scene.small(0), here, f"(int){here}++ % 97"])
    clause, step = draw.pick(
        [
            *[(summed, f"{kept} += (int)({term});")] * 4,
            (f"reduction(max: {kept})", f"{kept} = LARGER({kept}, (int)({term}));"),
            (summed, f"{kept} += omp_get_thread_num() < omp_get_num_threads();"),
            ("", f"if ({j} == 2) {kept} = {term};"),
            ("", f"#pragma omp atomic\n{kept} += (int)({term});"),
            (f"lastprivate({kept})", f"{kept} = {term};"),
        ]
    )
    header = f"for (int {j} = 0; {j} < 3; {j}++)" if clause.startswith("last") else each.header
    work = f"{pragma(draw, 'parallel for', clause)}\n{header} {{\n{step}\n}}\n{here} = (int)({here} + {kept}) % 97;"
    directive = pragma(draw, "target teams distribute", *maps(scene, [out]))
    return f"{directive}\n{cells.header} {{\n{draw.pick(['int', 'float', 'double'])} {kept} = {first};\n{work}\n}}"


def sweeps(scene: Scene, out: Array) -> str:
    """Parallel loops under control flow, which may depend on what they compute."""
    draw, turn, level = scene.draw, scene.fresh("turn"), scene.fresh("level")
    scene = scene.knowing(Value(turn))

    def sweep() -> str:
        each = loop(scene, draw.pick(["n * m", "side * side"]))
        here = out.flat(each.counter)
        if draw.one_in(3):
            summing = f"#pragma omp parallel for reduction(+: {level})\n{each.header} {level} += (int){here};"
            return f"{summing}\n{level} %= 97;"
        term = scene.knowing(Value(level)).small(1)
        return f"#pragma omp parallel for\n{each.header} {here} = (int)({here} + {term} + 1) % 97;"

    test = draw.pick([f"{turn} != 1", "m > 4", f"{level} % 2", f"(int){out.flat('0')} % 2"])
    between = draw.pick(["", f"{level} = ({level} + {turn}) % 97;", f"{level} = {out.flat('1')};"])
    work = f"{sweep()}\n{between}\nif ({test}) {{\n{sweep()}\n}}"
    turns = f"for (int {turn} = 0; {turn} < {draw.pick(['3', 'p % 4', f'{level} % 3 + 1'])}; {turn}++)"
    return f"{pragma(draw, 'target', *maps(scene, [out]))}\n{{\nint {level} = 1;\n{turns} {{\n{work}\n}}\n}}"


def distributes(scene: Scene, out: Array) -> str:
    """A `teams` with a loop for each half of the output, and code between them that every team runs."""
    draw, level = scene.draw, scene.fresh("level")

    def half(parity: int) -> str:
        each = loop(scene, draw.pick(["n * m", "side * side"]))
        here, term = out.flat(each.counter), scene.knowing(Value(level)).small(1)
        directive = draw.pick(["distribute parallel for", "distribute parallel for simd", "distribute", "loop"])
        update = f"if ({each.counter} % 2 == {parity}) {here} = (int)({here} + {term} + 1) % 97;"
        return f"#pragma omp {directive}\n{each.header} {update}"

    between = draw.pick(["", f"{level} += m % 5;", f"{level} += m % 5;", f"{level} = {scene.small(1)};"])
    test = draw.pick(["1", "m > 4", f"{level} % 2"])
    directive = pragma(draw, "target teams", *maps(scene, [out]), *tuning(scene, ["teams"]))
    return f"{directive}\n{{\nint {level} = n % 7;\n{half(0)}\n{between}\nif ({test}) {{\n{half(1)}\n}}\n}}"


def body(team: Team, depth: int) -> str:
    scene, text = team.scene, []
    for _ in range(scene.draw.between(1, 2)):
        name = scene.fresh("s")
        text.append(f"{scene.draw.pick(['int', 'float', 'long', 'double'])} {name} = {team.sequential().small(1)};")
        team = replace(team, scene=team.scene.knowing(Value(name)), scalars=[*team.scalars, name])
    if scene.draw.one_in(4):
        local = scene.fresh("local")
        fill = f"#pragma omp parallel for\nfor (int e = 0; e < SIDE; e++) {local}[e] = e;"
        text.append(f"int {local}[{scene.draw.pick(['SIDE', 'SIDE', '9000'])}];\n{fill}")
        team = replace(team, lines=[*team.lines, lambda j: f"{local}[{j}]"])
    results = [f"{line('0')} = (int)({line('SIDE - 1')} + {' + '.join(team.scalars)}) % 97;" for line in team.lines]
    return "\n".join([*text, parallel_part(team), block(team, depth), *reversed(results)])


@branch
def block(team: Team, depth: int) -> str:
    return "\n".join(statement(team, depth) for _ in range(team.draw.between(1, 2)))


@branch
def statement(team: Team, depth: int) -> str:
    draw, scene = team.draw, team.sequential()
    choice = draw.below(11 if depth else 6)
    if choice == 0:
        return f"{draw.pick(team.scalars)} = {scene.small()};"
    if choice == 1:
        return f"{draw.pick(team.lines)(scene.index())} = {scene.small()};"
    if choice == 2 and team.in_loop:
        return f"if ({scene.condition()}) {draw.pick(['break', 'continue'])};"
    if choice < 6:
        return parallel_part(team)
    if choice == 6:
        return f"if ({scene.condition()}) {{\n{block(team, depth - 1)}\n}} else {{\n{block(team, depth - 1)}\n}}"
    if choice == 7:
        cases = f"case 0: {{\n{block(team, depth - 1)}\n}} break;\ndefault: {{\n{block(team, depth - 1)}\n}}"
        return f"switch ((int)({scene.small(0)}) % 2) {{\n{cases}\n}}"
    turn = scene.fresh("turn")
    inner = block(replace(team, scene=team.scene.knowing(Value(turn)), in_loop=True), depth - 1)
    if choice == 8:
        return f"int {turn} = 0;\nwhile ({turn}++ < 3 && {scene.small(0)} < 90) {{\n{inner}\n}}"
    return f"for (int {turn} = 0; {turn} < {draw.pick(['2', '3', 'p % 4'])}; {turn}++) {{\n{inner}\n}}"


@branch
def parallel_part(team: Team) -> str:
    draw = team.draw
    clauses = tuning(team.scene, ["parallel"]) if draw.one_in(2) else []
    total = draw.pick(team.scalars)
    # While threads add to a scalar, nothing reads it.
    unaware = replace(team, scene=replace(team.scene, values=[v for v in team.scene.values if v.text != total]))
    choice = draw.below(8)
    if choice < 3:
        return f"{pragma(draw, 'parallel for', *clauses, schedule(draw))}\n{filling(team)}"
    if choice < 5:
        directive = pragma(draw, "parallel for", *clauses, f"reduction(+: {total})")
        return f"{directive}\n{summing(unaware, total)}\n{total} = (int){total} % 97;"
    if choice == 5:
        name = team.scene.fresh(f"{team.scene.prefix}_sum")
        summed = "#pragma omp parallel for reduction(+: sum)\nfor (int e = 0; e < count; e++) sum += e * by;"
        team.scene.definitions.append(
            f"static int {name}(int count, int by) {{\nint sum = 0;\n{summed}\nreturn sum;\n}}"
        )
        return f"{total} = {name}({team.scene.size()}, {team.sequential().small(0)}) % 97;"
    parts = "\n".join(together(unaware, total) for _ in range(draw.between(1, 3)))
    return f"{pragma(draw, 'parallel', *clauses)}\n{{\n{parts}\n}}\n{total} = (int){total} % 97;"


@branch
def together(team: Team, total: str) -> str:
    """Code for all the threads of a `parallel`, which ends in a barrier."""
    draw = team.draw
    line = draw.pick(team.lines)
    store = f"{line(team.scene.index())} = {team.sequential().small(1)};"
    choice = draw.below(7)
    if choice == 0:
        return f"{pragma(draw, 'for', schedule(draw))}\n{filling(team)}"
    if choice == 1:
        return f"#pragma omp for nowait\n{filling(team)}\n#pragma omp barrier"
    if choice == 2:
        return f"#pragma omp for reduction(+: {total})\n{summing(team, total)}"
    if choice == 3:
        return f"#pragma omp for\n{summing(team, total, draw.pick(['atomic', 'critical']))}"
    if choice == 4:
        return f"#pragma omp single\n{store}"
    if choice == 5:
        return f"#pragma omp master\n{store}\n#pragma omp barrier"
    own = "for (int e = omp_get_thread_num(); e < SIDE; e += omp_get_num_threads())"
    return f"{own} {line('e')} = (int)({line('e')} + e) % 97;\n#pragma omp barrier"


@branch
def filling(team: Team) -> str:
    each = loop(team.scene, team.scene.size())
    scene = team.scene.knowing(indices=[each.counter])
    written, *others = scene.draw.shuffled(team.lines)
    scene = scene.knowing(Value(written(each.counter)), *(Value(line(scene.index())) for line in others))
    return f"{each.header} {written(each.counter)} = {scene.small()};"


@branch
def summing(team: Team, total: str, guard: str = "") -> str:
    each = loop(team.scene, team.scene.size())
    term = replace(team, scene=team.scene.knowing(indices=[each.counter])).sequential().small(1)
    directive = f"#pragma omp {guard}\n" if guard else ""
    return f"{each.header} {{\n{directive}{total} += (int)({term});\n}}"
