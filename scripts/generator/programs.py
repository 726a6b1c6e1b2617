"""Whole programs, and files that hold many of them, since compilers are slow to start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from . import arithmetic, branches, grids, hosts, layouts, nests, records, reuse, rows, spellings, strips, teams
from .directives import with_two_level_clauses
from .draw import Draw, Record, branch
from .integers import ENUMERATIONS
from .scene import LONGEST_SIDE, Array, Kind, Scene
from .scope import Scope

Phase = Callable[[Scene, Array], str]

PHASES: list[Phase] = [
    grids.stream,
    grids.stream,
    grids.plane,
    grids.plane,
    grids.recurrence,
    grids.contraction,
    grids.contraction,
    grids.aliased,
    grids.reduction,
    grids.reduction,
    grids.tally,
    grids.in_one_team,
    grids.in_one_team,
    teams.teams,
    teams.teams,
    teams.teams,
    teams.lone_team,
    teams.lone_team,
    teams.small_teams,
    teams.small_teams,
    teams.sweeps,
    teams.sweeps,
    teams.distributes,
]
# The kinds of small program. None stands for a large one, which aims at the passes and costs several times as much.
FAMILIES: list[Callable[[Scope], str] | None] = [
    *[None] * 5,
    *[nests.nest] * 10,
    *[rows.rows] * 5,
    *[spellings.spellings] * 6,
    *[reuse.reuse] * 5,
    *[arithmetic.arithmetic] * 3,
    *[hosts.host] * 5,
    *[branches.branches] * 3,
    *[strips.strips] * 2,
    *[records.records] * 2,
    layouts.flexible_member,
    layouts.variable_length,
]
ELEMENTS = ["int", "float", "double", "long", "unsigned", "short"]
SCALARS = "int n, int m, int p, int scale, float offset"

PRELUDE = """\
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_thread_num() 0
#define omp_get_num_threads() 1
#endif
#define PRAGMA(text) _Pragma(#text)
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
static unsigned long digest;
static void note_whole(unsigned long value) { digest = digest * 1000003 + value; }
static void note(double value) { note_whole((unsigned long)value); }
static void note_bytes(const void *object, size_t size) {
  for (size_t e = 0; e < size; e++) note_whole(((const unsigned char *)object)[e]);
}
"""
PRELUDE += ENUMERATIONS + "".join(
    f"""\
struct box_{each} {{ char tag; {each} *cells; }};
static void fill_{each}({each} *cells, int count, int seed) {{
  for (int e = 0; e < count; e++) cells[e] = (e * e + seed * e + seed) % 97;
}}
static void settle_{each}({each} *cells, int count) {{
  for (int e = 0; e < count; e++) note(cells[e]), cells[e] = (long)cells[e] % 97;
}}
"""
    for each in ELEMENTS
)


@dataclass(frozen=True)
class Program:
    name: str
    text: str
    record: Record
    topics: frozenset[str]


def program(name: str, source: "int | Record") -> Program:
    draw = Draw(source)
    family = draw.pick(FAMILIES)
    if not family:
        return Program(name, indented(large(name, draw)), draw.record, frozenset(["passes"]))
    scope = Scope(Scene(draw, name, [], resident=False, definitions=[]))
    # Clauses such as `num_threads(m)` name these two.
    body = f"int n = 9, m = 4;\n{family(scope)}"
    if family in (rows.rows, reuse.reuse, strips.strips):
        body = with_two_level_clauses(draw, body)
    undefined = [f"#undef {each}" for each in scope.macros]
    parts = [*scope.scene.definitions, f"static void {name}(void) {{", body, "}", *undefined]
    return Program(name, indented("\n".join(parts)), draw.record, frozenset(scope.topics))


def large(name: str, draw: Draw) -> str:
    # Tile needs so much at once that some programs are made for it.
    only_products = draw.one_in(8)
    side = draw.pick(([] if only_products else [3, 5, 8, 13, 17, 20]) + [33, 36, LONGEST_SIDE])
    phases: list[Phase] = [grids.contraction] if only_products else PHASES
    main = draw.pick(ELEMENTS[:4])
    elements = [main, main, main, draw.pick(ELEMENTS)]
    kinds = [Kind.POINTER, Kind.POINTER, *Kind][: -2 if only_products else None]
    arrays = [Array(f"{name}_{'abcd'[at]}", element, draw.pick(kinds)) for at, element in enumerate(elements)]
    scene = Scene(draw, name, arrays, resident=draw.one_in(2), definitions=[])
    # `m` also counts threads, so it is never 0.
    lengths = [side - draw.pick([0] * 8 + [draw.below(side)] * 4 + [side - (size == "m")]) for size in "nmp"]
    sizes = ", ".join(f"{size} = {length}" for size, length in zip("nmp", lengths, strict=True))
    lines = [f"{draw.maybe(4, 'const ')}int {sizes}, side = SIDE, scale = 3;", "float offset = 2;"]
    for seed, array in enumerate(arrays):
        lines += [declaration(scene, array), f"fill_{array.element}({array.first}, SIDE * SIDE, {seed});"]
    # The last episode is always there, and the first shrinks away.
    work = "\n".join([episode(scene, phases) if draw.one_in(2) else draw.apart(str), episode(scene, phases)])
    sections = ", ".join(array.section for array in arrays)
    if not scene.resident:
        lines.append(work)
    elif draw.one_in(2):
        lines += [f"#pragma omp target enter data map(to: {sections})", work]
        lines += [f"#pragma omp target exit data map(from: {sections})"]
    else:
        lines += [f"#pragma omp target data map({sections})", "{", work, "}"]
    lines += [settling(array) for array in arrays]
    lines += [f"free({array.path});" for array in arrays if array.needs_section]
    parts = [f"#define SIDE {side}", *scene.definitions, f"static void {name}(void) {{", *lines, "}", "#undef SIDE"]
    return "\n".join(parts)


@branch
def declaration(scene: Scene, array: Array) -> str:
    name, element = array.name, array.element
    room = f"malloc(SIDE * SIDE * sizeof({element}))"
    if array.kind == Kind.GLOBAL:
        scene.definitions.append(f"static {element} {name}[SIDE][SIDE];")
    return {
        Kind.POINTER: f"{element} *{name} = {room};",
        Kind.FLAT: f"{element} {name}[SIDE * SIDE];",
        Kind.SQUARE: f"{element} {name}[SIDE][SIDE];",
        Kind.GLOBAL: "",
        Kind.VARIABLE: f"{element} {name}[side][side];",
        Kind.ROWS: f"{element} (*{name})[{scene.draw.pick(['SIDE', 'side'])}] = {room};",
        Kind.MEMBER: f"struct box_{element} {name} = {{1, {room}}};",
        Kind.BEHIND: f"struct box_{element} {name}_box = {{1, {room}}}, *{name} = &{name}_box;",
    }[array.kind]


def settling(array: Array) -> str:
    return f"settle_{array.element}({array.first}, SIDE * SIDE);"


@branch
def episode(scene: Scene, phases: Sequence[Phase]) -> str:
    """A region, perhaps in a loop with others, and what the host does about it. It aims at Hoist and Chain."""
    draw = scene.draw
    phase = draw.pick(phases)
    *alike, odd = scene.arrays
    out, *inputs = draw.shuffled(alike)
    if phase not in (grids.contraction, grids.aliased):
        out, *inputs = draw.shuffled([out, inputs[0], odd])
    text = placed(replace(scene, readable=inputs), phase, out)
    if phase is grids.contraction:
        updates = [
            f"#pragma omp target update {way}({out.section})" if scene.resident else "" for way in ("from", "to")
        ]
        return "\n".join([text, updates[0], settling(out), updates[1]])
    if not draw.one_in(5):
        return text
    speaking = '#pragma omp target\nprintf("device %d\\n", round);\n' + draw.maybe(2, 'puts("host");\n')
    other = grids.stream(replace(scene, readable=[out]), inputs[0])
    # What the host does with the data between the two decides whether it may stay on the device.
    touches = [f"note({out.at('0', '0')});", f"{inputs[0].at('0', '0')} = round;", f"{settling(out)}"]
    between = draw.pick(
        ["", "", speaking, "if (round == 1) break;\n", *[each + "\n" for each in touches] * (not scene.resident)]
    )
    return f"for (int round = 0; round < {draw.pick(['2', '3', 'p % 3'])}; round++) {{\n{text}\n{between}{other}\n}}"


@branch
def placed(scene: Scene, phase: Phase, out: Array) -> str:
    """The region where it is used, or in a function that takes its arrays as parameters."""
    draw = scene.draw
    if phase is not grids.aliased and not draw.one_in(3):
        return f"{{\n{phase(scene, out)}\n}}"
    given = [out, *scene.readable]
    own = [Array(f"x{at}", each.element, draw.pick([Kind.POINTER, Kind.ROWS])) for at, each in enumerate(given)]
    if phase is grids.aliased and not draw.one_in(3):
        given[1] = out
    text = phase(replace(scene, readable=own[1:]), own[0])
    name, width = scene.fresh(f"{scene.prefix}_part"), draw.pick(["SIDE", "side"])
    parameters = [
        f"{'const ' if at and draw.one_in(2) else ''}{each.element} "
        + (f"*{each.name}" if each.is_flat else f"{each.name}[][{width}]")
        for at, each in enumerate(own)
    ]
    scene.definitions.append(f"static void {name}(int side, {SCALARS}, {', '.join(parameters)}) {{\n{text}\n}}")
    call = f"{name}(side, n, m, p, scale, offset, {', '.join(f'(void *){each.path}' for each in given)});"
    sections = ", ".join(dict.fromkeys(each.section for each in given))
    return f"#pragma omp target data map({sections})\n{call}" if phase is grids.aliased else call


def indented(text: str) -> str:
    depth, lines = 0, []
    for line in filter(None, text.split("\n")):
        lines.append(line if line.startswith("#") else "  " * (depth - line.startswith("}")) + line)
        depth += line.count("{") - line.count("}")
    return "\n".join(lines) + "\n"


def file(programs: Sequence[Program]) -> tuple[str, list[int]]:
    """The source, and the line on which each program starts.

    Its arguments are the number of the first program to run, and the processor seconds after which a signal ends one.
    """
    text, starts = PRELUDE, []
    for each in programs:
        starts.append(text.count("\n") + 1)
        text += each.text
    main = f"""\
int main(int argc, char **argv) {{
  void (*const all[])(void) = {{{", ".join(each.name for each in programs)}}};
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int at = argc > 1 ? atoi(argv[1]) : 0; at < {len(programs)}; at++) {{
    struct itimerval limit = {{{{0, 0}}, {{argc > 2 ? atoi(argv[2]) : 0, 0}}}};
    setitimer(ITIMER_PROF, &limit, NULL);
    digest = 0;
    all[at]();
    printf("digest %lu\\n\\f", digest);
  }}
  return 0;
}}
"""
    return text + main, starts
