"""Loop headers and the directives around them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .draw import Draw, branch
from .integers import STANDARD
from .scene import Array, Scene, operand

COUNTERS = ["int"] * 8 + [each.name for each in STANDARD if each.bits > 8]
# These can count along a side, and not over a whole array.
SHORT_COUNTERS = ["char", "signed char", "unsigned char"]
SIGNED = ["signed char", *(each.name for each in STANDARD if each.signed)]

# Each spreads a loop's iterations. A bar separates stacked directives.
SPREADS = [
    "target teams distribute parallel for",
    "target teams distribute parallel for",
    "target|parallel for",
    "target parallel for",
    "target teams distribute parallel for simd",
    "target|teams distribute parallel for",
    "target teams|distribute parallel for",
    "target|teams|distribute parallel for",
    "target teams distribute",
    "target teams loop",
    "target parallel|for",
    "target parallel loop",
    "target simd",
]


@dataclass(frozen=True)
class Loop:
    counter: str
    header: str


@branch
def loop(scene: Scene, bound: str, start: int = 0, plain: bool = False) -> Loop:
    """A canonical loop whose counter stays in `start..bound`."""
    draw, i = scene.draw, scene.fresh("i")
    counters = COUNTERS + SHORT_COUNTERS * bound.isidentifier()
    kind = draw.pick(["int", "int", "int", "long"] if plain and not draw.one_in(4) else counters)
    # Only a loop that counts up may have an unsigned bound, since the others end below zero.
    is_cast = draw.one_in(6)
    if is_cast:
        bound = f"({draw.pick(counters)}){operand(bound)}"
    up = draw.pick([f"{i}++", f"++{i}", f"{i} += 1", f"{i} = {i} + 1"])
    forms = [f"{start}; {i} < {bound}; {up}"] * 5
    if not plain:
        forms += [f"{start}; {bound} > {i}; {up}", f"{start + 1}; {i} < {bound}; {i} += {draw.between(1, 3)}"]
    if not plain and not is_cast and kind in SIGNED:
        forms += [f"{start}; {i} <= {bound} - 1; {up}", f"{bound} - 1; {i} >= {start}; {i}--"]
        forms += [f"{bound} - 1; {i} > {start - 1}; {i} -= 2", f"{bound} - 1; {i} >= {start}; {i} += -3"]
    if not plain and start == 0:
        forms += [f"0; {i} != {bound}; {i}++"]
    return Loop(i, f"for ({kind} {i} = {draw.pick(forms)})")


def pragma(draw: Draw, words: str, *clauses: str) -> str:
    given = [clause for clause in clauses if clause]
    text = " ".join(["omp", words, *given])
    forms = [f"#pragma {text}"] * 4 + [f"PRAGMA({text})", " \\\n    ".join([f"#pragma omp {words}", *given])]
    return draw.pick(forms)


@branch
def maps(scene: Scene, written: Sequence[Array], scalars: Sequence[str] = ()) -> list[str]:
    clauses = [f"map(tofrom: {name})" for name in scalars]
    for array in [*written, *scene.readable]:
        is_found = not array.needs_section or scene.resident and array.path == array.name
        if not (is_found and scene.draw.one_in(2)):
            item = array.section if array.needs_section or scene.draw.one_in(2) else array.name
            clauses.append(f"map({'tofrom' if array in written else 'to'}: {item})")
    return clauses


def schedule(draw: Draw) -> str:
    kind = draw.pick(["static", "static, 1", "static, 3", "dynamic", "dynamic, m", "guided", "auto"])
    return draw.maybe(5, f"schedule({kind})")


@branch
def tuning(scene: Scene, words: Sequence[str]) -> list[str]:
    """Clauses that change who does what, and never the result."""
    draw = scene.draw
    count = draw.pick(["1", "2", "5", "33", "m"])
    options = {
        "teams": draw.maybe(6, f"num_teams({count})") + draw.maybe(8, f" thread_limit({draw.pick([1, 7, 64])})"),
        "distribute": draw.maybe(8, draw.pick(["dist_schedule(static)", "dist_schedule(static, 4)"])),
        "parallel": draw.maybe(7, f"num_threads({count})") + draw.maybe(12, " if(parallel: m > 5)"),
        "for": schedule(draw),
        "target": "" if scene.resident else draw.maybe(16, "if(target: n > 5)"),
    }
    return [options.get(word, "").strip() for word in words]


def with_two_level_clauses(draw: Draw, text: str) -> str:
    """Adds clauses to each `distribute` and inner `parallel for` that says nothing of teams, threads or schedules."""
    of_teams = ["num_teams(5)", "num_teams(n + 1) thread_limit(64)", "thread_limit(128)", "num_teams(m % 2 + 1)"]
    of_threads = ["schedule(static)", "schedule(static, 1)", "schedule(static, 3)", "num_threads(64)", "if(m > 20)"]
    of_threads += ["num_threads(m / 32 * 32 + 32)", "num_threads(5) schedule(static, 1)", "firstprivate(n)"]

    of_both = [*of_teams, "num_threads(64)", "num_teams(3) thread_limit(100)"]

    def extended(found: re.Match[str]) -> str:
        if re.search("num_t|thread_limit|schedule|inscan", found[0]) or not draw.one_in(3):
            return found[0]
        clauses = of_threads if "distribute" not in found[0] else of_both if "parallel" in found[0] else of_teams
        return f"{found[0]} {draw.pick(clauses)}"

    return re.sub(r"#pragma omp (parallel for|target teams distribute).*", extended, text)


@branch
def spread(scene: Scene, mapped: Sequence[str], on_loop: str = "", reduction: str = "") -> str:
    """Directives that share out the next loop."""
    lines = scene.draw.pick(SPREADS).split("|")
    result = []
    for line in lines:
        words = line.split()
        clauses = [*(mapped if "target" in words else []), *tuning(scene, words)]
        is_last = line == lines[-1]
        if "teams" in words or "parallel" in words or is_last and lines == [line]:
            clauses.append(reduction)
        result.append(pragma(scene.draw, line, *clauses, on_loop if is_last else ""))
    return "\n".join(result)
