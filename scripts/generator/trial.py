"""Builds one file of programs sequentially and with omp2cuda, and compares what they print."""

import json
import os
import re
import signal
import subprocess
import tempfile
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from .programs import Program, file

SOURCE = "programs.c"
SUGGESTED = "suggested.c"
DIRECTIVE = re.compile(r"^ *(#pragma omp|PRAGMA\(omp)(\\\n|.)*\n", re.MULTILINE)
NEXT_PROGRAM = "/* The next program. */\n"
# A limit on the clock, for a process that waits for ever. One that computes for ever meets `Setup.seconds` first.
LONGEST_WAIT = 900
REFUSAL = re.compile(rf"^error: (?P<text>.*)\n *┌─ {SOURCE}:(?P<line>\d+)", re.MULTILINE)
# As gcc and clang write an error, or nvcc.
COMPILER_ERROR = re.compile(r"^(?P<path>\S+?)[:(](?P<line>\d+)[\d:)]* error: (?P<text>.*)", re.MULTILINE)
# A better clue than the line, which generated code shifts. A program's name starts those of its functions.
FUNCTION_AT_FAULT = re.compile(r"In function .*?\b([a-z]+\d+)(?:_\w*)?[(’']")


@dataclass(frozen=True)
class Setup:
    omp2cuda: str
    backend: str
    # The options of each build that is compared with the sequential one.
    builds: Sequence[Sequence[str]]
    # The command for the sequential build.
    reference: Sequence[str]
    # The orders in which the emulator runs threads. A kernel that wrongly relies on one is wrong in the other.
    orders: Sequence[str]
    # The processor time that one program may take.
    seconds: int
    # CUDA and HIP run on the emulator unless a card is asked for.
    is_emulated: bool
    also_builds: bool
    counts_passes: bool
    # The programs lose their directives, and get those of `omp2cuda suggest`.
    suggests: bool


class Outcome(Enum):
    RIGHT = "right"
    REFUSED = "refused"
    WRONG = "wrong"
    # A compiler rejects the translation, or the translator fails without a located error.
    NOT_BUILT = "not built"
    # The sequential build fails, which is the generator's fault.
    INVALID = "invalid"


@dataclass
class Verdict:
    program: Program
    outcome: Outcome = Outcome.RIGHT
    detail: str = ""
    passes: set[str] = field(default_factory=set)
    # If it fails only in a file with others, all the programs of that file.
    together: Sequence[Program] = ()

    @property
    def is_failure(self) -> bool:
        return self.outcome not in (Outcome.RIGHT, Outcome.REFUSED)

    def blame(self, outcome: Outcome, detail: str) -> None:
        if self.outcome == Outcome.RIGHT:
            self.outcome, self.detail = outcome, detail


@dataclass
class BuildError(Exception):
    outcome: Outcome
    log: str


def judge(setup: Setup, programs: Sequence[Program]) -> list[Verdict]:
    verdicts = [Verdict(each) for each in programs]
    settle(setup, verdicts)
    return verdicts


def settle(setup: Setup, verdicts: Sequence[Verdict]) -> None:
    """A file that does not build is taken apart until each program at fault is alone."""
    if not verdicts:
        return
    text, starts = file([each.program for each in verdicts])
    try:
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / SOURCE).write_text(text)
            Trial(setup, Path(folder), verdicts, starts).run()
    except BuildError as error:
        for found in REFUSAL.finditer(error.log):
            if at := bisect_right(starts, int(found["line"])):
                verdicts[at - 1].blame(Outcome.REFUSED, found["text"])
        if len(rest := [each for each in verdicts if each.outcome == Outcome.RIGHT]) < len(verdicts):
            settle(setup, rest)
            return
        for part in parts(verdicts, starts, error.log) if len(verdicts) > 1 else []:
            settle(setup, part)
        if all(each.outcome != error.outcome for each in verdicts):
            first = COMPILER_ERROR.search(error.log)
            verdicts[0].outcome, verdicts[0].detail = error.outcome, first["text"] if first else error.log
            verdicts[0].together = [each.program for each in verdicts] if len(verdicts) > 1 else ()


def parts(verdicts: Sequence[Verdict], starts: Sequence[int], log: str) -> list[Sequence[Verdict]]:
    """Each program that a compiler's errors point to, and then the rest. Two halves if they point to none."""
    named = set(FUNCTION_AT_FAULT.findall(log))
    suspects = {at for at, each in enumerate(verdicts) if each.program.name in named}
    lines = [int(each["line"]) for each in COMPILER_ERROR.finditer(log) if each["path"] == SOURCE]
    suspects = suspects or {bisect_right(starts, line) - 1 for line in lines} - {-1}
    if not suspects:
        return [verdicts[: len(verdicts) // 2], verdicts[len(verdicts) // 2 :]]
    rest = [each for at, each in enumerate(verdicts) if at not in suspects]
    return [*([verdicts[at]] for at in sorted(suspects)), rest]


@dataclass
class Trial:
    setup: Setup
    folder: Path
    verdicts: Sequence[Verdict]
    # The line on which each program starts.
    starts: Sequence[int]

    def run(self) -> None:
        setup = self.setup
        source = self.suggested() if setup.suggests else SOURCE
        # Every translation is built before anything else is done, since a refusal makes the file start again.
        for at, options in enumerate(setup.builds):
            compiler = [setup.omp2cuda, "cc", "-fopenmp", "--backend", setup.backend, *options]
            # A device's compiler would fuse a multiplication with an addition, and results are compared bit for bit.
            self.build([*compiler, "--emulate" if setup.is_emulated else "-ffp-contract=off", source], f"build{at}")
            if setup.also_builds:
                self.build([*compiler, "-c", source], "card.o")
        self.build([*setup.reference, SOURCE], "sequential", Outcome.INVALID)
        if setup.counts_passes:
            self.note_passes()
        expected = self.outputs("sequential")
        for verdict, wanted in zip(self.verdicts, expected, strict=True):
            if "digest" not in wanted:
                verdict.blame(Outcome.INVALID, wanted)
        for at, options in enumerate(setup.builds):
            for order in setup.orders if setup.is_emulated else ["forward"]:
                how = f"{' '.join(options) or 'with the passes'}, in {order} order"
                for verdict, wanted, got in zip(
                    self.verdicts, expected, self.outputs(f"build{at}", order), strict=True
                ):
                    if wanted != got:
                        verdict.blame(Outcome.WRONG, f"{how}: {got!r}, not {wanted!r}")

    def suggested(self) -> str:
        programs = (each.program for each in self.verdicts)
        text, _ = file([replace(each, text=NEXT_PROGRAM + DIRECTIVE.sub("", each.text)) for each in programs])
        (self.folder / SUGGESTED).write_text(text)
        done = self.start([self.setup.omp2cuda, "suggest", SUGGESTED, "-w", "--write", "--ignore-cost"])
        if done.returncode:
            raise BuildError(Outcome.NOT_BUILT, done.stderr)
        _, *texts = (self.folder / SUGGESTED).read_text().split(NEXT_PROGRAM)
        for verdict, text in zip(self.verdicts, texts, strict=True):
            verdict.passes.update(["suggest"] if DIRECTIVE.search(text) else [])
        return SUGGESTED

    def note_passes(self) -> None:
        done = self.start(
            [self.setup.omp2cuda, SOURCE, "-w", "--split", "--backend", self.setup.backend, "--explain=json"]
        )
        if done.returncode:
            raise BuildError(Outcome.NOT_BUILT, done.stderr)
        for construct in json.loads(done.stdout)["constructs"]:
            applied = (each["pass"] for each in construct["optimisations"] if each["applied"])
            self.verdicts[bisect_right(self.starts, construct["line"]) - 1].passes.update(applied)

    def build(self, compiler: Sequence[str], output: str, failure: Outcome = Outcome.NOT_BUILT) -> None:
        built = self.start([*compiler, "-w", "-lm", "-o", output])
        if built.returncode:
            raise BuildError(failure, built.stdout + built.stderr)

    def outputs(self, executable: str, order: str = "forward") -> list[str]:
        """What each program prints. After one that stops the process, the rest run in another."""
        outputs: list[str] = []
        while len(outputs) < len(self.verdicts):
            done = self.start([f"./{executable}", str(len(outputs)), str(self.setup.seconds)], order)
            *whole, _ = done.stdout.split("\f")
            outputs += whole
            if len(outputs) < len(self.verdicts):
                is_runaway = done.returncode == -signal.SIGPROF
                outputs.append("out of time" if is_runaway else f"status {done.returncode}: {done.stderr}")
        return outputs

    def start(self, command: Sequence[str], order: str = "forward") -> subprocess.CompletedProcess[str]:
        settings = {"OMP_TARGET_OFFLOAD": "MANDATORY", "OMP_WAIT_POLICY": "passive", "OMP2CUDA_EMULATOR_ORDER": order}
        try:
            done = subprocess.run(
                command,
                cwd=self.folder,
                env=os.environ | settings,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=LONGEST_WAIT,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 124, "", f"no end after {LONGEST_WAIT} seconds")
        if done.returncode == -signal.SIGINT:
            raise KeyboardInterrupt
        return done
