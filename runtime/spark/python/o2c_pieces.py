"""The cluster's copy of device memory, in pieces. A byte is sent again only when its piece has changed."""

import hashlib
import itertools
import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from o2c_channel import Channel, Fault
from o2c_config import Config
from o2c_request import Span, merged
from py4j.protocol import Py4JJavaError
from pyspark import Broadcast, SparkContext

LARGEST_PIECE = 32 << 20
# Up to this size a piece travels with its task, which is cheaper than a broadcast.
SMALL_PIECE = 16 << 10


@dataclass(frozen=True)
class Piece:
    span: Span
    digest: bytes
    # None for zeros, and a text for the address of a file at the provider.
    content: "bytes | Broadcast[bytes] | str | None"


class Provider:
    """A folder of this application's own in one of Hadoop's file systems."""

    def __init__(self, context: SparkContext, config: Config, scratch: Path) -> None:
        assert context._jvm
        self._path = context._jvm.org.apache.hadoop.fs.Path
        self._scratch = scratch / "piece"
        self._folder = "/".join(filter(None, [config.storage, config.working_dir, f"omp2cuda-{uuid.uuid4().hex}"]))
        self._numbers = itertools.count()
        try:
            self._files = self._path(self._folder).getFileSystem(context._jsc.hadoopConfiguration())
            self._files.mkdirs(self._path(self._folder))
            if not config.keeps_files:
                self._files.deleteOnExit(self._path(self._folder))
        except Py4JJavaError as error:
            cause = str(error.java_exception.toString()).splitlines()[0]
            hint = "; add its connector with `--packages` in [Spark] AdditionalArgs" if "ClassNotFound" in cause else ""
            raise Fault(f"cannot make the folder {self._folder}: {cause}{hint}") from None

    def put(self, address: int, data: bytes) -> str:
        """The file's name ends in the device address."""
        url = f"{self._folder}/{next(self._numbers)}-{address}"
        self._scratch.write_bytes(data)
        self._files.copyFromLocalFile(True, self._path(str(self._scratch)), self._path(url))
        return url

    def remove(self, url: str) -> None:
        self._files.delete(self._path(url), False)


class Pieces:
    def __init__(self, context: SparkContext, channel: Channel, provider: Provider | None) -> None:
        self._context = context
        self._channel = channel
        self._provider = provider
        # In order, and no two overlap.
        self._held: list[Piece] = []

    def refresh(self, needs: list[list[Span]], blocks: list[Span]) -> list[Piece]:
        """Brings up to date what each task needs, and gives the pieces that had to be sent."""
        needed = merged(span for spans in needs for span in spans)
        live = merged(block.pages() for block in blocks)
        kept = []
        for piece in self._held:
            is_live = any(block.begin <= piece.span.begin and piece.span.end <= block.end for block in live)
            is_needed = any(piece.span.overlaps(span) for span in needed)
            if is_live and (not is_needed or piece.digest == _digest(self._channel.read(*piece.span))):
                kept.append(piece)
            else:
                self._drop(piece)
        self._held = kept
        cuts = sorted({edge for spans in needs for span in spans for edge in span})
        sent = []
        missing = [part for each in needed for gap in self._gaps(each) for part in _split(gap, cuts)]
        for span in missing:
            users = sum(any(span.overlaps(each) for each in spans) for spans in needs)
            sent.append(self._send(span, is_shared=users > 1))
        self._held = sorted(kept + sent, key=lambda piece: piece.span)
        return [piece for piece in sent if piece.content is not None]

    def covering(self, span: Span) -> list[Piece]:
        first = bisect_right(self._held, span.begin, key=lambda piece: piece.span.end)
        return self._held[first : bisect_left(self._held, span.end, key=lambda piece: piece.span.begin)]

    def _gaps(self, span: Span) -> list[Span]:
        edges = [span.begin, *(edge for piece in self.covering(span) for edge in piece.span), span.end]
        return [Span(begin, end) for begin, end in zip(edges[::2], edges[1::2], strict=True) if begin < end]

    def _send(self, span: Span, is_shared: bool) -> Piece:
        data = self._channel.read(*span)
        if data == bytes(len(data)):
            return Piece(span, b"", None)
        if len(data) <= SMALL_PIECE:
            return Piece(span, _digest(data), data)
        if self._provider and not is_shared:
            return Piece(span, _digest(data), self._provider.put(span.begin, data))
        # An executor fetches a broadcast only for a task that names it.
        return Piece(span, _digest(data), self._context.broadcast(data))

    def _drop(self, piece: Piece) -> None:
        if isinstance(piece.content, Broadcast):
            piece.content.destroy()
        elif isinstance(piece.content, str) and self._provider:
            self._provider.remove(piece.content)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _split(span: Span, cuts: list[int]) -> Iterator[Span]:
    edges = [span.begin, *cuts[bisect_right(cuts, span.begin) : bisect_left(cuts, span.end)], span.end]
    for begin, end in itertools.pairwise(edges):
        for at in range(begin, end, LARGEST_PIECE):
            yield Span(at, min(at + LARGEST_PIECE, end))
