"""Tries a range of seeds, and shrinks the programs that fail."""

import argparse
import shutil
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

from .draw import simpler
from .programs import Program, file, program
from .trial import Setup, Verdict, judge

BATCH = 50
BUILDS: dict[str, list[list[str]]] = {
    "passes": [[]],
    "literal": [["--literal"]],
    "both": [[], ["--literal"]],
    "single-file": [["--single-file"]],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--omp2cuda", default="omp2cuda", help="the translator to test")
    parser.add_argument("--backend", choices=["cuda", "hip", "opencl"], default="cuda")
    parser.add_argument("--builds", choices=BUILDS, default="both", help="which builds to compare")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=BATCH, help="how many programs")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--shrink", action="store_true", help="make each failing program as small as it will go")
    parser.add_argument("--failures", type=Path, default=Path("failures"), help="the folder for failing programs")
    options = parser.parse_args()
    translator = shutil.which(options.omp2cuda) or parser.error(f"cannot run `{options.omp2cuda}`")
    setup = Setup(str(Path(translator).resolve()), options.backend, BUILDS[options.builds])
    seeds = range(options.first, options.first + options.count)

    def batch(start: int) -> list[Verdict]:
        verdicts = judge(setup, [program(f"case{seed}", seed) for seed in seeds[start : start + BATCH]])
        for each in verdicts:
            if each.refusal:
                print(f"{each.program.name} is refused: {each.refusal}", flush=True)
            elif each.fault:
                keep(
                    shrunk(partial(judge, setup), each) if options.shrink else each,
                    options.failures / f"{each.program.name}.c",
                )
        return verdicts

    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = [each for some in pool.map(batch, range(0, len(seeds), BATCH)) for each in some]
    refused, failed = sum(bool(each.refusal) for each in verdicts), sum(bool(each.fault) for each in verdicts)
    print(f"{len(verdicts)} programs: {len(verdicts) - refused - failed} right, {refused} refused, {failed} failed")
    for name, count in sorted(Counter(name for each in verdicts for name in each.passes).items()):
        print(f"{name} applied to {count} ({count / len(verdicts):.1%})")
    return 1 if failed else 0


def keep(verdict: Verdict, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(file([verdict.program])[0])
    print(f"{path} {verdict.fault[:2000]}", flush=True)


def shrunk(tries: Callable[[list[Program]], list[Verdict]], failure: Verdict) -> Verdict:
    """Takes the shortest simpler program that fails the same way, until none does."""
    while True:
        limit, kind = len(failure.program.text), failure.fault.partition(":")[0]
        texts = {program(failure.program.name, record).text: record for record in simpler(failure.program.record)}
        records = iter([texts[text] for text in sorted(texts, key=len) if len(text) < limit])
        smaller: list[Verdict] = []
        while not smaller and (some := list(islice(records, BATCH))):
            verdicts = tries([program(f"try{at}", record) for at, record in enumerate(some)])
            smaller = [each for each in verdicts if each.fault.partition(":")[0] == kind]
        if not smaller:
            return failure
        best = smaller[0]
        failure = Verdict(program(failure.program.name, best.program.record), fault=best.fault)
