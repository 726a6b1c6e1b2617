"""Builds one file of programs sequentially and with omp2cuda, and compares what they print."""

import json
import os
import subprocess
import tempfile
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .programs import Program, file

SECONDS_EACH = 60
SOURCE = "programs.c"


@dataclass(frozen=True)
class Setup:
    omp2cuda: str
    backend: str
    # The options of each build that is compared with the sequential one.
    builds: Sequence[Sequence[str]]


@dataclass
class Verdict:
    program: Program
    refusal: str = ""
    fault: str = ""
    passes: set[str] = field(default_factory=set)


class BuildError(Exception):
    pass


def judge(setup: Setup, programs: Sequence[Program]) -> list[Verdict]:
    """A file that does not build is halved until the program at fault is alone."""
    verdicts = [Verdict(each) for each in programs]
    try:
        with tempfile.TemporaryDirectory() as folder:
            Trial(setup, Path(folder)).run(verdicts)
    except BuildError as error:
        if len(programs) > 1:
            return judge(setup, programs[: len(programs) // 2]) + judge(setup, programs[len(programs) // 2 :])
        verdicts[0].fault = f"does not build: {error}"
    return verdicts


@dataclass
class Trial:
    setup: Setup
    folder: Path

    def run(self, verdicts: list[Verdict]) -> None:
        while (accepted := [each for each in verdicts if not each.refusal]) and not self.translates(accepted):
            pass
        if not accepted:
            return
        self.build(["cc"])
        expected = self.outputs(len(accepted))
        is_emulated = self.setup.backend != "opencl"
        where = ["--backend", self.setup.backend] + (["--emulate"] if is_emulated else [])
        for options in self.setup.builds:
            self.build([self.setup.omp2cuda, "cc", "-fopenmp", *where, *options])
            # A kernel that wrongly relies on the order of its threads is right in one of these.
            for order in ["forward", "reverse"] if is_emulated else ["forward"]:
                how = f"{' '.join(options) or 'with the passes'}{', in reverse order' if order == 'reverse' else ''}"
                for verdict, wanted, got in zip(accepted, expected, self.outputs(len(accepted), order), strict=True):
                    if wanted != got and not verdict.fault:
                        verdict.fault = f"is wrong {how}: {got!r}, not {wanted!r}"

    def translates(self, verdicts: Sequence[Verdict]) -> bool:
        """Notes which programs are refused, or else which passes apply to each."""
        text, starts = file([each.program for each in verdicts])
        (self.folder / SOURCE).write_text(text)
        options = ["-w", "--backend", self.setup.backend, "--explain=json", "--sarif", "errors"]
        done = self.start([self.setup.omp2cuda, SOURCE, *options], 10 * SECONDS_EACH)
        if done.returncode == 0:
            for construct in json.loads(done.stdout)["constructs"]:
                applied = (each["pass"] for each in construct["optimisations"] if each["applied"])
                verdicts[bisect_right(starts, construct["line"]) - 1].passes.update(applied)
            return True
        errors = json.loads((self.folder / "errors").read_text())["runs"][0]["results"] if done.returncode == 1 else []
        if not errors or not all(error.get("locations") for error in errors):
            raise BuildError(done.stderr)
        for error in errors:
            line = error["locations"][0]["physicalLocation"]["region"]["startLine"]
            verdicts[bisect_right(starts, line) - 1].refusal = error["message"]["text"]
        return False

    def build(self, compiler: Sequence[str]) -> None:
        built = self.start([*compiler, "-w", SOURCE, "-lm", "-o", "programs"], 10 * SECONDS_EACH)
        if built.returncode:
            raise BuildError(built.stderr)

    def outputs(self, count: int, order: str = "forward") -> list[str]:
        """What each program prints. After one that stops the process, the rest run in another."""
        outputs: list[str] = []
        while len(outputs) < count:
            done = self.start(["./programs", str(len(outputs))], SECONDS_EACH * (count - len(outputs)), order)
            *whole, _ = done.stdout.split("\f")
            outputs += whole
            if len(outputs) < count:
                outputs.append(f"status {done.returncode}: {done.stderr}")
        return outputs

    def start(self, command: Sequence[str], seconds: int, order: str = "forward") -> subprocess.CompletedProcess[str]:
        environment = {**os.environ, "OMP_TARGET_OFFLOAD": "MANDATORY", "OMP2CUDA_EMULATOR_ORDER": order}
        try:
            return subprocess.run(
                command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=seconds, check=False
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 124, "", f"no end after {seconds} seconds")
