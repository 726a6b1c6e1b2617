"""A loop as the program sends it, and the device memory that each of its tasks needs."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from o2c_channel import PAGE, Channel

ARENA = range(1 << 45, 1 << 46)


class Span(NamedTuple):
    begin: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.begin

    def overlaps(self, other: "Span") -> bool:
        return self.begin < other.end and other.begin < self.end

    def pages(self) -> "Span":
        return Span(self.begin // PAGE * PAGE, -(-self.end // PAGE) * PAGE)


def merged(spans: Iterable[Span]) -> list[Span]:
    """The same bytes, in order, in spans that do not meet."""
    result: list[Span] = []
    for span in sorted(spans):
        if result and span.begin <= result[-1].end:
            result[-1] = Span(result[-1].begin, max(result[-1].end, span.end))
        else:
            result.append(span)
    return result


@dataclass(frozen=True)
class Access:
    name: str
    span: Span
    # The size of the objects that are stored; 0 if it is only read.
    unit: int


@dataclass(frozen=True)
class Reference:
    """What the loop reaches through one variable."""

    name: str
    pointer: int
    unit: int
    # For each run, the offsets of its first and last byte.
    offsets: "array[int]"
    blocks: list[Span]

    def accesses(self, runs: range) -> Iterator[Access]:
        offsets = self.offsets[2 * runs.start : 2 * runs.stop]
        begin, end = self.pointer + min(offsets[::2]), self.pointer + max(offsets[1::2]) + 1
        for block in self.blocks:
            span = Span(max(begin, block.begin), min(end, block.end))
            is_whole = self.unit and not (span.begin - self.pointer) % self.unit and not span.size % self.unit
            if span.size > 0:
                yield Access(self.name, span, self.unit if is_whole else min(self.unit, 1))


class Request:
    def __init__(self, channel: Channel) -> None:
        self.kernel = channel.text()
        self.function = channel.text()
        self.traces = bool(channel.number())
        self.library = channel.blob()
        self.symbol = channel.text()
        self.arguments = channel.blob()
        # Run `r` has the iterations from `cuts[r]` up to `cuts[r + 1]`.
        self.cuts = array("q", channel.blob())
        self.runs = len(self.cuts) - 1
        self.partial_bytes = channel.number()
        self._touches_everything = bool(channel.number())
        self.blocks = [Span(begin, channel.number()) for begin in iter(channel.number, 0)]
        self._parameters = [(anchor, channel.number()) for anchor in iter(channel.number, 0)]
        self._references = [
            Reference(channel.text(), pointer, channel.number(), array("q", channel.blob()), self._blocks_of(pointer))
            for pointer in iter(channel.number, 0)
        ]

    def accesses(self, runs: range) -> list[Access]:
        if self._touches_everything:
            return [Access("all mapped data", block, 1) for block in self.blocks]
        found = [access for reference in self._references for access in reference.accesses(runs)]

        def is_mixed(access: Access) -> bool:
            return any(other.unit not in (0, access.unit) and other.span.overlaps(access.span) for other in found)

        return [replace(access, unit=1) if access.unit and is_mixed(access) else access for access in found]

    def _blocks_of(self, pointer: int) -> list[Span]:
        """The base of a section such as `a[100:50]` lies before its block, and perhaps inside another."""
        anchors = [anchor for anchor, base in self._parameters if base == pointer]
        anchors = anchors or [pointer] + [anchor for anchor, base in self._parameters if base < pointer < anchor]
        blocks = [block for block in self.blocks if any(block.begin <= anchor <= block.end for anchor in anchors)]
        return blocks or (self.blocks if pointer in ARENA else [])
