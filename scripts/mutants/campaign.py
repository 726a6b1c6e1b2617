"""Each seed takes one of the programs, and changes each of its functions in a place or two."""

import argparse
import shlex
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from random import Random

from common import start
from generator.campaign import summary
from generator.trial import Outcome

from .mutations import MUTATIONS, sites
from .statements import Edit, Source
from .trial import Mutant, Trial

# So often a mutation is drawn for a function, before that is left as it is.
TRIES = 50


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("programs", type=Path, nargs="+", help="C files that print their results, or folders of them")
    add("--omp2cuda", default="omp2cuda", help="the translator to test")
    add("--backend", choices=["cuda", "hip"], default="cuda", help="the emulator to run on")
    add("--options", type=shlex.split, default=[], help="further options for the translator")
    add("--first", type=int, default=0, help="the first seed")
    add("--count", type=int, default=50, help="how many seeds")
    add("--jobs", type=int, default=1)
    add("--failures", type=Path, default=Path("failures"), help="the folder for failing programs")
    options = parser.parse_args()
    translator = shutil.which(options.omp2cuda) or parser.error(f"cannot run `{options.omp2cuda}`")
    build = [str(Path(translator).resolve()), "cc", "--emulate", "--backend", options.backend, *options.options]
    paths = [path.resolve() for each in options.programs for path in sorted(each.glob("*.c")) or [each]]

    def try_seed(seed: int) -> list[Outcome]:
        path, outcomes = paths[seed % len(paths)], []
        source = Source(path.read_text("latin-1"))
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(build, source, path.parent, folder)
            for mutant, verdict in trial.settle(list(mutants(source, Random(seed)))):
                outcomes.append(verdict.outcome)
                if verdict.outcome in (Outcome.WRONG, Outcome.NOT_BUILT):
                    options.failures.mkdir(parents=True, exist_ok=True)
                    kept = options.failures / f"{path.stem}.{seed}.{mutant.function}.c"
                    kept.write_text(trial.text([mutant]), "latin-1")
                    change = start(["diff", str(path), str(kept)], ".").stdout
                    print(f"{kept} is {verdict.outcome.value}: {verdict.log[:600].strip()}\n{change}", flush=True)
        return outcomes

    totals = Counter[Outcome]()
    with suppress(KeyboardInterrupt), ThreadPoolExecutor(options.jobs) as pool:
        for outcomes in pool.map(try_seed, range(options.first, options.first + options.count)):
            totals.update(outcomes)
    print(f"in all {summary(totals)}")
    return int(totals[Outcome.WRONG] + totals[Outcome.NOT_BUILT] > 0)


def mutants(source: Source, random: Random) -> Iterator[Mutant]:
    for parameters, body in source.functions():
        places, wanted, changes = list(sites(source, parameters, [body])), random.randint(1, 2), list[list[Edit]]()
        for _ in range(TRIES if places else 0):
            if len(changes) < wanted and (edits := random.choice(MUTATIONS)(random.choice(places), random)):
                changes.append(edits)
        lines = range(source.line(parameters), source.line(body.end - 1) + 1)
        if changes:
            yield Mutant(source.words[parameters - 1], lines, [edit for each in changes for edit in each])
