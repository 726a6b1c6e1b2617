"""Tries a range of seeds, and shrinks the programs that fail."""

import argparse
import os
import shlex
import shutil
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

from .draw import simpler
from .journal import Journal
from .programs import Program, file, program
from .trial import Outcome, Setup, Verdict, judge

SHRINKING_BATCH = 30
# Files of programs take turns at the entries, and an entry lists the options of each of the file's builds.
BUILDS: dict[str, list[list[list[str]]]] = {
    "passes": [[[]]],
    "literal": [[["--literal"]]],
    "both": [[[], ["--literal"]]],
    "single-file": [[["--single-file"]]],
    "mixed": [[[]], [["--single-file"]], [[]], [["--single-file"]], [["--literal"]]],
}
# The emulator's kernels compile in a third of the time, and a signed overflow in them stops the program.
QUICK = ["--device-option=-O0", "--device-option=-ftrapv"]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--omp2cuda", default="omp2cuda", help="the translator to test")
    add("--backend", choices=["cuda", "hip", "opencl"], default="cuda")
    add("--builds", choices=BUILDS, default="both", help="which builds to compare; `mixed` has one for each file")
    add("--quick", action="store_true", help="on the emulator, no optimisation and one order of threads for each file")
    add("--card", action="store_true", help="run CUDA or HIP on a card, and not on the emulator")
    add("--also-build", action="store_true", help="have nvcc or hipcc compile what the emulator runs")
    add("--suggest", action="store_true", help="take the directives out, and test those of `omp2cuda suggest`")
    add("--reference", type=shlex.split, default=["cc"], help="the command for the sequential build")
    add("--first", type=int, default=0, help="the first seed")
    add("--count", type=int, default=50, help="how many seeds")
    add("--topic", help="keep only the programs about this, such as `edges`")
    add("--batch", type=int, default=200, help="how many seeds share a file")
    add("--jobs", type=int, default=1)
    add("--seconds", type=int, help="the processor time for one program: 3 on the emulator, or else 120")
    add("--passes", action="store_true", help="count the programs that each pass applies to")
    add("--shrink", action="store_true", help="make each failing program as small as it will go")
    add("--failures", type=Path, default=Path("failures"), help="the folder for failing programs")
    add("--journal", type=Path, help="a file of verdicts; the same command then tries only failed and untried seeds")
    options = parser.parse_args()
    options.omp2cuda = Path(
        shutil.which(options.omp2cuda) or parser.error(f"cannot run `{options.omp2cuda}`")
    ).resolve()
    options.is_emulated = options.backend != "opencl" and not options.card
    if not options.is_emulated and (options.quick or options.also_build):
        parser.error("--quick and --also-build are for the emulator")
    if options.quick and options.also_build:
        parser.error("nvcc and hipcc do not take the options that --quick gives to the emulator's compiler")
    if min(options.batch, options.jobs) < 1:
        parser.error("--batch and --jobs must be at least 1")
    return options


def main() -> int:
    options, totals = arguments(), Totals()
    seeds, journal = range(options.first, options.first + options.count), Journal(options.journal)

    def batch(start: int) -> list[Verdict]:
        setup = setup_for(options, turn=seeds[start] // options.batch)
        programs = [program(f"case{seed}", seed) for seed in seeds[start : start + options.batch]]
        programs = [each for each in programs if not options.topic or options.topic in each.topics]
        # A proposed reduction may round a sum differently, as its note says, and results are compared bit for bit.
        programs = [each for each in programs if not (options.suggest and "rounding" in each.topics)]
        verdicts = [*filter(None, map(journal.verdict, programs))]
        verdicts += judge(setup, [each for each in programs if not journal.verdict(each)])
        for each in verdicts:
            if each.is_failure:
                shrinks = options.shrink and not each.together
                keep(shrunk(partial(judge, setup), each) if shrinks else each, options.failures)
        return verdicts

    with suppress(KeyboardInterrupt), ThreadPoolExecutor(options.jobs) as pool:
        for verdicts in pool.map(batch, range(0, len(seeds), options.batch)):
            totals.add(verdicts)
            journal.record(verdicts)
            print(f"so far {summary(totals.outcomes)}, in {sum(os.times()[:4]):.0f} processor seconds", flush=True)
    print(totals.report())
    return 1 if totals.has_failure else 0


def setup_for(options: argparse.Namespace, turn: int) -> Setup:
    entries, orders = BUILDS[options.builds], ["forward", "reverse"]
    return Setup(
        omp2cuda=str(options.omp2cuda),
        backend=options.backend,
        builds=[build + QUICK * options.quick for build in entries[turn % len(entries)]],
        reference=options.reference,
        orders=[orders[turn % 2]] if options.quick else orders,
        seconds=options.seconds or (3 if options.is_emulated else 120),
        is_emulated=options.is_emulated,
        also_builds=options.also_build,
        counts_passes=options.passes and not options.suggest,
        suggests=options.suggest,
    )


@dataclass
class Totals:
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    by_topic: dict[str, Counter[Outcome]] = field(default_factory=dict)
    refusals: dict[str, list[str]] = field(default_factory=dict)
    passes: Counter[str] = field(default_factory=Counter)
    has_failure: bool = False

    def add(self, verdicts: list[Verdict]) -> None:
        for each in verdicts:
            self.outcomes[each.outcome] += 1
            self.passes.update(each.passes)
            self.has_failure |= each.is_failure
            for topic in each.program.topics:
                self.by_topic.setdefault(topic, Counter())[each.outcome] += 1
            if each.outcome == Outcome.REFUSED:
                self.refusals.setdefault(each.detail, []).append(each.program.name)

    def report(self) -> str:
        lines = [f"{topic}: {summary(outcomes)}" for topic, outcomes in sorted(self.by_topic.items())]
        lines += [f"refused {len(names)}, such as {names[0]}: {reason}" for reason, names in self.refusals.items()]
        for name, count in sorted(self.passes.items()):
            lines.append(f"{name} applied to {count} ({count / self.outcomes.total():.1%})")
        return "\n".join([*lines, f"in all {summary(self.outcomes)}"])


def summary(outcomes: Counter[Outcome]) -> str:
    return f"{outcomes.total()} programs: " + ", ".join(f"{outcomes[each]} {each.value}" for each in Outcome)


def keep(verdict: Verdict, folder: Path) -> None:
    path = folder / f"{verdict.program.name}.c"
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(file(verdict.together or [verdict.program])[0])
    topics = "only together" if verdict.together else ", ".join(sorted(verdict.program.topics))
    print(f"{path} ({topics}) is {verdict.outcome.value}: {verdict.detail[:2000]}", flush=True)


def shrunk(tries: Callable[[list[Program]], list[Verdict]], failure: Verdict) -> Verdict:
    """Takes the shortest simpler program that fails the same way, until none does."""
    while True:
        limit = len(failure.program.text)
        texts = {program(failure.program.name, record).text: record for record in simpler(failure.program.record)}
        records = iter([texts[text] for text in sorted(texts, key=len) if len(text) < limit])
        smaller: list[Verdict] = []
        while not smaller and (some := list(islice(records, SHRINKING_BATCH))):
            verdicts = tries([program(f"try{at}", record) for at, record in enumerate(some)])
            smaller = [each for each in verdicts if each.outcome == failure.outcome]
        if not smaller:
            return failure
        failure = replace(smaller[0], program=program(failure.program.name, smaller[0].program.record))
