"""What the host does between regions: reads, writes, calls, early exits, aliases and tasks.

The regions are plain loops. They aim at Hoist, Chain, Fuse and Overlap.
"""

from dataclasses import dataclass, replace

from .draw import Draw, branch
from .scope import Scope

LENGTH = 40


@dataclass(frozen=True)
class Pointer:
    name: str
    # The arrays that it may lead to, always to their start.
    targets: frozenset[int]

    @property
    def section(self) -> str:
        return f"{self.name}[0:{LENGTH}]"


@dataclass(frozen=True)
class Place:
    """What the code at some point can name and do."""

    scope: Scope
    # A `target data` holds the arrays, and the host updates what it touches. Otherwise each region maps what it uses.
    is_resident: bool
    has_tasks: bool
    pointers: tuple[Pointer, ...]
    total: str
    depth: int = 0
    # The counters of the host's loops, and the statements that leave early.
    rounds: tuple[str, ...] = ()
    exits: tuple[str, ...] = ()

    @property
    def draw(self) -> Draw:
        return self.scope.draw

    def deeper(self) -> "Place":
        return replace(self, depth=self.depth + 1)

    def number(self) -> str:
        return self.draw.pick(["1", "3", *self.rounds * 2])

    def condition(self) -> str:
        return f"({self.number()} + n) % {self.draw.between(2, 3)} == {self.draw.below(2)}"


def host(scope: Scope) -> str:
    draw, prefix = scope.draw, scope.scene.prefix
    pointers = tuple(Pointer(name, frozenset([at])) for at, name in enumerate("abcd"))
    place = Place(scope, draw.one_in(2), draw.one_in(3), pointers, f"{prefix}_total")
    scope.topics.update(["host", *["tasks"] * place.has_tasks])
    scope.scene.definitions.append(f"static int {place.total};")
    lines = [f"int cells[4][{LENGTH}], {', '.join(f'*{each.name} = cells[{at}]' for at, each in enumerate(pointers))};"]
    lines += [f"fill_int({each.name}, {LENGTH}, {seed});" for seed, each in enumerate(pointers)]
    work = [statements(place), statements(place), "#pragma omp taskwait" * place.has_tasks]
    if place.is_resident:
        work = [f"#pragma omp target data map({', '.join(each.section for each in pointers)})", "{", *work, "}"]
    return "\n".join([*lines, *work, f"note_bytes(cells, sizeof cells), note({place.total});"])


@branch
def statements(place: Place) -> str:
    nested = [loop, loop, call, call, choice] * (place.depth < 3)
    kinds = [regions, regions, regions, touch, touch, leave, swap, speak, *nested]
    return "\n".join(place.draw.pick(kinds)(place) for _ in range(place.draw.between(1, 3)))


@branch
def regions(place: Place) -> str:
    """Neighbours, mostly of one range."""
    ranges = [("0", f"{LENGTH}"), ("1", f"{LENGTH - 1}"), ("1", "n * 4"), ("n", "m")]
    usual = place.draw.pick(ranges[:3] * 3 + ranges)
    return "\n".join(region(place, *place.draw.pick([usual] * 11 + ranges)) for _ in range(place.draw.between(1, 4)))


@branch
def region(place: Place, start: str, end: str) -> str:
    draw = place.draw
    out, source, counter = draw.pick(place.pointers), draw.pick(place.pointers), draw.pick("iij")
    others = [f"{LENGTH - 1} - {counter}", f"{counter} / 2", f"({counter} + 1) % {LENGTH}"]
    index = counter if out.targets & source.targets else draw.pick([counter] * 5 + others)
    value = f"{source.name}[{index}] * {place.number()} + {counter}"
    is_sum, is_fresh = draw.one_in(6), draw.one_in(3)
    uses_total = not is_sum and not place.has_tasks and draw.one_in(6)
    value += f" + {place.total} % 5" * uses_total + f" + {out.name}[{counter}]" * (not is_fresh)
    body = f"{place.total} += ({value}) % 7;" if is_sum else f"{out.name}[{counter}] = ({value}) % 97;"
    clauses = [f"reduction(+: {place.total})"] * is_sum
    if not place.is_resident or draw.one_in(3):
        is_whole = is_fresh and (start, end) == ("0", f"{LENGTH}") and not out.targets & source.targets
        way = "to" if is_sum else "from" if is_whole else "tofrom"
        clauses += [f"map({way}: {out.section})", f"map(to: {source.section})" * (source != out)]
    if place.has_tasks:
        reads, written = ([source, out], place.total) if is_sum else ([source], f"{out.name}[0]")
        clauses += [f"depend(in: {', '.join(f'{each.name}[0]' for each in reads)}) depend(inout: {written})"]
        clauses += [
            draw.pick(["nowait"] * 8 + ["", f"nowait if (target: {place.condition()})" * (not place.is_resident)])
        ]
    directive = draw.pick(["teams distribute parallel for"] * 4 + ["parallel for", "teams loop"])
    head = f"for (int {counter} = {start}; {counter} < {end}; {counter}++)"
    return f"#pragma omp target {' '.join(filter(None, [directive, *clauses]))}\n{head} {body}"


@branch
def touch(place: Place) -> str:
    """The host reads or writes an array, itself or through a call that the translator may not see into."""
    draw, pointer = place.draw, place.draw.pick(place.pointers)
    cell, writes = f"{pointer.name}[{draw.below(LENGTH)}]", draw.one_in(2)
    code = (
        draw.pick([f"{cell} = {place.number()};", f"settle_int({pointer.name}, {LENGTH});"])
        if writes
        else f"note({cell});"
    )
    if draw.one_in(4):
        code = f"{{ void (*volatile hidden)(int *, int) = settle_int; hidden({pointer.name}, {LENGTH}); }}"
        writes = True
    depend = f" depend(inout: {pointer.name}[0])" * place.has_tasks
    later = draw.maybe(2, " nowait") * place.has_tasks
    before = [f"#pragma omp target update from({pointer.section}){depend}{later}"] * place.is_resident
    after = [f"#pragma omp target update to({pointer.section}){depend}{later}"] * (writes and place.is_resident)
    return "\n".join([*before, completed(place, code, depend) if place.has_tasks else code, *after])


def completed(place: Place, code: str, depend: str) -> str:
    """The code, after one of the ways to complete the tasks that it depends on."""
    name = place.scope.scene.fresh(f"{place.scope.scene.prefix}_finish")
    way = place.draw.below(6)
    if way in (3, 4):
        place.scope.scene.definitions.append(f"static void {name}(void) {{\n#pragma omp taskwait\n}}")
    waits = [
        "#pragma omp taskwait",
        f"#pragma omp taskwait{depend}",
        "#pragma omp barrier",
        f"{name}();",
        f"{{ void (*volatile hidden)(void) = {name}; hidden(); }}",
        f"#pragma omp task if (0){depend}",
    ]
    return f"{waits[way]}\n{code}"


@branch
def speak(place: Place) -> str:
    if place.has_tasks or place.draw.one_in(2):
        return f'printf("host %d\\n", {place.number()});'
    return f'#pragma omp target\nprintf("device %d\\n", {place.number()});\n' + place.draw.maybe(2, 'puts("host");')


@branch
def swap(place: Place) -> str:
    """Only among the pointers of which each leads to an array that no other does."""
    own = [one for one in place.pointers if sum(bool(one.targets & other.targets) for other in place.pointers) == 1]
    if len(own) < 2:
        return ""
    first, second, *_ = (each.name for each in place.draw.shuffled(own))
    return f"{{ int *old = {first}; {first} = {second}, {second} = old; }}"


@branch
def leave(place: Place) -> str:
    return f"if ({place.condition()}) {place.draw.pick(place.exits)}" if place.exits else ""


@branch
def choice(place: Place) -> str:
    draw, inner = place.draw, place.deeper()
    if place.has_tasks and draw.one_in(3):
        return f"#pragma omp taskgroup\n{{\n{statements(replace(inner, exits=()))}\n}}"
    if draw.one_in(4):
        cases = [f"{label}: {{\n{statements(inner)}\n}}" for label in ("case 1", "default")]
        return f"switch ({place.number()}) {{\n{cases[0]}\n{draw.maybe(2, 'break;')}\n{cases[1]}\n}}"
    return f"if ({place.condition()}) {{\n{statements(inner)}\n}}" + (
        f" else {{\n{statements(inner)}\n}}" if draw.one_in(3) else ""
    )


@branch
def loop(place: Place) -> str:
    draw, counter, label = place.draw, f"round{place.depth}", place.scope.scene.fresh("after")
    exits = (*place.exits, "break;", "continue;", f"goto {label};")
    body = statements(replace(place.deeper(), rounds=(*place.rounds, counter), exits=exits))
    test = f"{counter} < {draw.pick(['3', '2', '4', 'm - 4'])}"
    test = draw.pick([test] * 5 + [f'puts("turn") && {test}'])
    return f"for (int {counter} = 0; {test}; {counter}++) {{\n{body}\n}}" + f"\n{label}:;" * (label + ";" in body)


@branch
def call(place: Place) -> str:
    """A function of three pointers, of which two may be the same."""
    draw, scene = place.draw, place.scope.scene
    given = draw.shuffled(place.pointers)[:3]
    if draw.one_in(2):
        given[1] = given[0]
        place.scope.topics.add("aliases")
    own = tuple(Pointer(name, each.targets) for name, each in zip("xyz", given, strict=True))
    name = scene.fresh(f"{scene.prefix}_step")
    body = statements(replace(place.deeper(), pointers=own, rounds=("turn",), exits=("return 1;",)))
    head = f"{draw.maybe(2, 'static ')}int {name}(int n, int m, int turn, int *x, int *y, int *z)"
    scene.definitions.append(f"{head} {{\n{body}\nreturn 0;\n}}")
    text = f"{name}(n, m, {place.number()}, {', '.join(each.name for each in given)})"
    return draw.pick([f"{text};"] * 3 + [f"note({text});", f"{{ int early = {text}; note(early); }}"])
