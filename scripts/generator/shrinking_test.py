"""Run by tests/generated.rs. No compiler is needed: a program counts as failing if it holds a `master`."""

from .campaign import shrunk
from .programs import Program, program
from .trial import Outcome, Verdict


def tries(programs: list[Program]) -> list[Verdict]:
    return [Verdict(each, Outcome.WRONG if "omp master" in each.text else Outcome.RIGHT) for each in programs]


failures = [each for each in tries([program("case", seed) for seed in range(1000)]) if each.is_failure]
longest = max(failures, key=lambda each: len(each.program.text))
assert program("case", longest.program.record).text == longest.program.text
text = shrunk(tries, longest).program.text
assert "omp master" in text and text.count("omp target") == 1 and 2 * len(text) < len(longest.program.text), text
