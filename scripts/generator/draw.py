"""The source of every choice. A program is a tree of numbers, and a smaller tree is a simpler program."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar

Record: TypeAlias = "list[int | Record]"


class Drawing(Protocol):
    @property
    def draw(self) -> "Draw": ...


T = TypeVar("T")
D = TypeVar("D", bound=Drawing)
P = ParamSpec("P")


class Draw:
    """Draws from a seed, or replays a record and then gives zeros. Zero is always the simplest choice."""

    def __init__(self, source: "int | Record") -> None:
        self._random = random.Random(source) if isinstance(source, int) else None
        self._replayed = iter(() if isinstance(source, int) else source)
        self.record: Record = []

    def below(self, limit: int) -> int:
        replayed = next(self._replayed, 0)
        number = self._random.randrange(limit) if self._random else replayed % limit if isinstance(replayed, int) else 0
        self.record.append(number)
        return number

    def apart(self, make: Callable[[], T]) -> T:
        """Records the choices of `make` as a branch, so that changing them shifts no later one."""
        replayed, outer = next(self._replayed, 0), (self._replayed, self.record)
        self._replayed, self.record = iter(() if isinstance(replayed, int) else replayed), []
        outer[1].append(self.record)
        result = make()
        self._replayed, self.record = outer
        return result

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


def branch(write: Callable[Concatenate[D, P], T]) -> Callable[Concatenate[D, P], T]:
    """Marks a part of a program that shrinks on its own."""

    @wraps(write)
    def apart(first: D, /, *rest: P.args, **named: P.kwargs) -> T:
        return first.draw.apart(lambda: write(first, *rest, **named))

    return apart


def simpler(record: Record) -> Iterator[Record]:
    """Records with one branch dropped, emptied or simplified, or one number zeroed."""
    for at, item in enumerate(record):
        before, after = record[:at], record[at + 1 :]
        if isinstance(item, int):
            yield [*before, 0, *after]
        else:
            yield before + after
            yield from ([*before, other, *after] for other in [[], *simpler(item)])
