"""Judges mutants. One is valid if gcc's sanitizers accept it, and the `--literal` build agrees and has no race."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from common import Done, refusal, start
from generator.campaign import QUICK
from generator.trial import Outcome

from .statements import Edit, Source

NAME = "mutant.c"
SANITIZED = ["gcc", "-g", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
STRICT = [
    f"-Werror={each}"
    for each in ("int-conversion", "incompatible-pointer-types", "discarded-qualifiers", "uninitialized")
]
# An emulated program takes far longer than gcc's.
SECONDS, EMULATED_SECONDS = 5, 120


@dataclass(frozen=True)
class Mutant:
    """Some changes to one function."""

    function: str
    lines: range
    edits: Sequence[Edit]

    def is_named_in(self, log: str) -> bool:
        lines = (int(each) for each in re.findall(rf"{NAME}:(\d+)", log))
        return f"{self.function}_kernel" in log or any(each in self.lines for each in lines)


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    log: str = ""


@dataclass(frozen=True)
class Trial:
    # The translator's command, without its files.
    build: Sequence[str]
    source: Source
    # Where the program's headers are.
    includes: Path
    folder: str

    def text(self, mutants: Sequence[Mutant]) -> str:
        return self.source.edited([edit for each in mutants for edit in each.edits])

    def settle(self, mutants: Sequence[Mutant]) -> Iterator[tuple[Mutant, Verdict]]:
        """Mutants of different functions share their builds, until something goes wrong."""
        verdict = self.judge(mutants) if mutants else Verdict(Outcome.RIGHT)
        named = [each for each in mutants if each.is_named_in(verdict.log)]
        if verdict.outcome == Outcome.RIGHT or len(mutants) == 1:
            yield from ((each, verdict) for each in mutants)
        elif named and verdict.outcome in (Outcome.INVALID, Outcome.REFUSED):
            yield from ((each, verdict) for each in named)
            yield from self.settle([each for each in mutants if each not in named])
        else:
            yield from self.settle(mutants[: len(mutants) // 2])
            yield from self.settle(mutants[len(mutants) // 2 :])

    def judge(self, mutants: Sequence[Mutant]) -> Verdict:
        Path(self.folder, NAME).write_text(self.text(mutants), "latin-1")
        expected = self.compile(["gcc", "-fopenmp", "-S", *STRICT])
        expected = expected if expected.returncode else self.sequential("zero")
        if expected.returncode:
            return Verdict(Outcome.INVALID, "\n".join(re.findall(r".*error:.*|.*#[01] .*", expected.stderr)))
        if (built := self.compile([*self.build, *QUICK, "-w"], "optimized")).returncode:
            return Verdict(Outcome.REFUSED if refusal(built) else Outcome.NOT_BUILT, built.stderr)
        got = self.run("optimized", "forward", checks_races=len(mutants) == 1)
        got = self.run("optimized", "reverse") if agree(expected, got) else got
        return Verdict(Outcome.RIGHT) if agree(expected, got) else self.blame(expected, got, len(mutants) == 1)

    def blame(self, expected: Done, got: Done, is_alone: bool) -> Verdict:
        """Whether a difference is the fault of the passes or of the program."""
        if (built := self.compile([*self.build, *QUICK, "-w", "--literal"], "literal")).returncode:
            return Verdict(Outcome.REFUSED if refusal(built) else Outcome.NOT_BUILT, built.stderr)
        checked = self.run("literal", "forward", checks_races=True)
        if checked.returncode:
            return Verdict(Outcome.INVALID, checked.stderr)
        others = [checked, self.run("literal", "reverse"), self.sequential("pattern")]
        if is_alone and not all(agree(expected, each) for each in others):
            return Verdict(Outcome.INVALID)
        for wanted, actual, *rest in zip_longest(*(each.stdout.splitlines() for each in [expected, got, *others])):
            if actual != wanted and all(each == wanted for each in rest):
                return Verdict(Outcome.WRONG, f"{actual!r}, not {wanted!r}\n{got.stderr}")
        return Verdict(Outcome.WRONG, got.stderr) if got.returncode else Verdict(Outcome.RIGHT)

    def compile(self, compiler: Sequence[str], output: str = "unused") -> Done:
        return start([*compiler, f"-I{self.includes}", NAME, "-lm", "-o", output], self.folder)

    def sequential(self, uninitialized: str) -> Done:
        built = self.compile([*SANITIZED, "-w", f"-ftrivial-auto-var-init={uninitialized}"], "sequential")
        return (
            built if built.returncode else start(["./sequential"], self.folder, SECONDS, ASAN_OPTIONS="detect_leaks=0")
        )

    def run(self, program: str, order: str, checks_races: bool = False) -> Done:
        settings = {"OMP2CUDA_EMULATOR_ORDER": order, "OMP2CUDA_EMULATOR_RACES": str(int(checks_races))}
        return start([f"./{program}"], self.folder, EMULATED_SECONDS, OMP_TARGET_OFFLOAD="MANDATORY", **settings)


def agree(expected: Done, got: Done) -> bool:
    return got.returncode == 0 and got.stdout == expected.stdout
