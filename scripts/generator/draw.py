"""The source of every choice. A program is a list of numbers, and a smaller list is a simpler program."""

import random
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


class Draw:
    """Draws from a seed, or replays numbers and then gives zeros. Zero is always the simplest choice."""

    def __init__(self, source: int | Sequence[int]) -> None:
        self._random = random.Random(source) if isinstance(source, int) else None
        self._replayed = iter(() if isinstance(source, int) else source)
        self.record: list[int] = []

    def below(self, limit: int) -> int:
        number = self._random.randrange(limit) if self._random else next(self._replayed, 0) % limit
        self.record.append(number)
        return number

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def one_in(self, odds: int) -> bool:
        return self.below(odds) == odds - 1

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def maybe(self, odds: int, text: str) -> str:
        return text if self.one_in(odds) else ""

    def shuffled(self, items: Sequence[T]) -> list[T]:
        rest = list(items)
        return [rest.pop(self.below(len(rest))) for _ in items]


def simpler(record: Sequence[int]) -> Iterator[list[int]]:
    """Records with a stretch dropped or zeroed, the longest stretches first."""
    size = len(record)
    while size := size // 2:
        for start in range(0, len(record), size):
            before, stretch, after = list(record[:start]), record[start : start + size], list(record[start + size :])
            if any(stretch):
                yield before + [0] * len(stretch) + after
            if size > 2:
                yield before + after
