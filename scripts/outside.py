#!/usr/bin/env python3
"""Puts target regions into any folders of C programs, and compares the results with gcc's; see docs/testing.md."""

import argparse
import hashlib
import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from common import refusal, start, tokens

# One reference build runs under the sanitizers, so a program with undefined behaviour is skipped.
# So is one whose result depends on the optimizer, on an address, or on what it has not initialized.
REFERENCES = (
    ["gcc", "-w", "-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
    ["gcc", "-w", "-O1", "-fno-builtin"],
)
# Some programs recurse deeply.
STACK_BYTES = str(256 << 10)


class Outcome(Enum):
    RIGHT = "right"
    REFUSED = "refused"
    WRONG = "wrong"
    UNBUILT = "compiler error"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    detail: str = ""


@dataclass(frozen=True)
class Main:
    """Offsets into a program's text: the start of the definition of `main`, and its two braces."""

    start: int
    opening: int
    closing: int


def find_main(text: str) -> Main | None:
    """None unless the text defines `main` exactly once, outside any macro."""
    found: list[Main] = []
    depth, start, opening, is_main = 0, 0, 0, False
    words = tokens(text)
    for before, token in zip([None, *words], words, strict=False):
        starts_item = before is None or before[0] in ";}" or "\n#" in text[before.end() : token.start()]
        if depth == 0 and not is_main and starts_item:
            start = token.start()
        if depth == 0 and token[0] == "main":
            is_main = True
        elif depth == 0 and token[0] == ";" and before and before[0] == ")":
            is_main = False
        elif token[0] == "{":
            opening, depth = opening if depth else token.start(), depth + 1
        elif token[0] == "}":
            depth -= 1
            if depth == 0 and is_main:
                found.append(Main(start, opening, token.start()))
                is_main = False
    return found[0] if len(found) == 1 else None


def with_region(text: str, main: Main) -> str:
    """The program with a small region at the top of `main`. All of its own code stays on the host."""
    region = "\n  { int ran_ = 0;\n#pragma omp target map(ran_)\n  ran_++;\n  if (ran_ != 1) __builtin_trap(); }\n"
    return text[: main.opening + 1] + region + text[main.opening + 1 :]


def in_region(text: str, main: Main) -> str:
    """The program with the body of `main` in a region, which `return` and `exit` leave by a jump."""
    body = text[main.opening : main.closing + 1]
    words = tokens(body)
    for at, token in reversed(list(enumerate(words))):
        if token[0] in ("return", "exit", "__builtin_exit") and words[at - 1][0] in (*";{}):", "else"):
            end = next(each for each in words[at:] if each[0] == ";")
            status = body[token.end() : end.start()].strip() or "0"
            body = f"{body[: token.start()]}{{ status_ = {status}; goto done_; }}{body[end.end() :]}"
    begin, end_declare = "\n#pragma omp begin declare target\n", "\n#pragma omp end declare target\n"
    region = (
        f"{{\n  int status_ = 0;\n#pragma omp target map(status_)\n  {{ {body}\n  done_:; }}\n  return status_;\n}}"
    )
    before, head, after = text[: main.start], text[main.start : main.opening], text[main.closing + 1 :]
    return begin + before + end_declare + head + region + begin + after + end_declare


@dataclass(frozen=True)
class Runner:
    # The command that builds a program, without its files.
    build: Sequence[str]
    has_device: bool
    cache: Path
    failures: Path

    def expected_output(self, path: Path, folder: str) -> str | None:
        """What gcc's build prints. None if a build fails, does not exit with status 0, or differs from the other."""
        entry = self.cache / hashlib.sha256(repr(REFERENCES).encode() + path.read_bytes()).hexdigest()
        if not entry.exists():
            outputs: set[str | None] = set()
            for command in REFERENCES:
                done = start([*command, str(path), "-lm", "-o", "reference"], folder)
                if done.returncode == 0:
                    done = start(["./reference"], folder, ASAN_OPTIONS="detect_leaks=0")
                outputs.add(None if done.returncode else done.stdout)
            entry.write_text(json.dumps(outputs.pop() if len(outputs) == 1 else None))
        output: str | None = json.loads(entry.read_text())
        return output

    def judge(self, path: Path) -> dict[str, Verdict]:
        """A verdict for the host code and one for the device code; none if the program is skipped."""
        text = path.read_text("latin-1")
        with tempfile.TemporaryDirectory() as folder:
            main = find_main(text)
            expected = self.expected_output(path, folder) if main else None
            if main is None or expected is None:
                return {}
            # With offloading off, the build with everything in a region is a test of the host code too.
            fault = self.build_fault(path, in_region(text, main), "device", folder)
            device = fault or self.run(expected, folder, self.has_device)
            if device.outcome == Outcome.RIGHT:
                return {"host": self.run(expected, folder, False), "device": device}
            fault = self.build_fault(path, with_region(text, main), "host", folder)
            return {"host": fault or self.run(expected, folder, self.has_device), "device": device}

    def build_fault(self, path: Path, text: str, side: str, folder: str) -> Verdict | None:
        source = self.failures / f"{path.stem}.{side}.c"
        source.write_text(text, "latin-1")
        done = start([*self.build, "-w", f"-I{path.parent}", str(source), "-lm", "-o", "program"], folder)
        if done.returncode == 0:
            return None
        if reason := refusal(done):
            return Verdict(Outcome.REFUSED, reason)
        error = re.search(r"^.*(error|undefined|panicked).*", done.stderr, re.M)
        return Verdict(Outcome.UNBUILT, error[0] if error else done.stderr[:200])

    def run(self, expected: str, folder: str, offloads: bool) -> Verdict:
        offload = "MANDATORY" if offloads else "DISABLED"
        done = start(["./program"], folder, OMP_TARGET_OFFLOAD=offload, OMP2CUDA_STACK_BYTES=STACK_BYTES)
        if done.returncode:
            return Verdict(Outcome.WRONG, f"status {done.returncode}: {' '.join(done.stderr.split())[:200]}")
        return Verdict(Outcome.RIGHT) if done.stdout == expected else Verdict(Outcome.WRONG, "another output")

    def report(self, path: Path) -> dict[str, Verdict]:
        """Prints each verdict but the right ones, and keeps the sources of the failures."""
        verdicts = self.judge(path)
        for side, verdict in verdicts.items():
            if verdict.outcome != Outcome.RIGHT:
                print(f"{path}\t{side}\t{verdict.outcome.value}\t{verdict.detail}", flush=True)
        if all(verdict.outcome in (Outcome.RIGHT, Outcome.REFUSED) for verdict in verdicts.values()):
            for side in verdicts:
                (self.failures / f"{path.stem}.{side}.c").unlink(missing_ok=True)
        return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, nargs="+", help="C files, or folders of them")
    parser.add_argument("--omp2cuda", default="omp2cuda", help="the translator to test")
    parser.add_argument("--backend", choices=["cuda", "hip", "opencl"], default="cuda")
    parser.add_argument("--vendor", action="store_true", help="build with nvcc or hipcc, and run on the host only")
    parser.add_argument("--split", action="store_true", help="test split output in place of the single file")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth program")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--cache", type=Path, default=Path("target/outside"), help="the folder for gcc's results")
    parser.add_argument("--failures", type=Path, default=Path("failures"), help="the folder for failing programs")
    options = parser.parse_args()
    translator = shutil.which(options.omp2cuda) or parser.error(f"cannot run `{options.omp2cuda}`")
    build = [str(Path(translator).resolve()), "cc", "--backend", options.backend]
    if options.backend != "opencl":
        build += ([] if options.vendor else ["--emulate"]) + ([] if options.split else ["--single-file"])
    for folder in options.cache, options.failures:
        folder.mkdir(parents=True, exist_ok=True)
    runner = Runner(build, not options.vendor, options.cache, options.failures.resolve())
    paths = [path.resolve() for each in options.programs for path in sorted(each.glob("*.c")) or [each]]
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(runner.report, paths[:: options.every]))
    print(f"{len(results)} programs, of which {results.count({})} are skipped")
    counts = Counter((side, verdict.outcome) for each in results for side, verdict in each.items())
    for side in "host", "device":
        print(f"{side} code: " + ", ".join(f"{counts[side, outcome]} {outcome.value}" for outcome in Outcome))
    return int(any(outcome in (Outcome.WRONG, Outcome.UNBUILT) for _, outcome in counts))


if __name__ == "__main__":
    sys.exit(main())
