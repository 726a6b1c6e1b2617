"""On an executor: runs some iterations of a loop in a child process, so that a crash is only a message."""

import ctypes
import os
import resource
import signal
import struct
import tempfile
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, NoReturn

from o2c_channel import HEAD, Kind
from pyspark import Broadcast

PR_SET_PDEATHSIG = 1
CHUNK = 4 << 20
# The driver finds a crash's message between two of these in Spark's report.
MARK = "<omp2cuda>"

Result = tuple[int, bytes]


@dataclass(frozen=True)
class Task:
    library: "Broadcast[bytes]"
    symbol: str
    arguments: bytes
    cuts: list[int]
    pieces: "list[tuple[int, bytes | Broadcast[bytes]]]"
    # Each has a begin, an end and a unit, as task.h takes them.
    pages: list[tuple[int, int, int]]
    written: list[tuple[int, int, int]]

    def run(self, files: Iterable[tuple[str, bytes]]) -> Iterator[Result]:
        """`files` are the pieces that come from a provider."""
        with open(os.memfd_create("data"), "wb") as memory:
            memory.truncate(max((end for _, end, _ in self.pages), default=0))
            for url, data in files:
                _store(memory, int(url.rpartition("-")[2]), data)
            for address, content in self.pieces:
                _store(memory, address, content if isinstance(content, bytes) else _fetch(content))
            yield from self._run_in_child(memory.fileno())

    def _run_in_child(self, memory: int) -> Iterator[Result]:
        library = self.library.value
        reading, writing = os.pipe()
        with open(reading, "rb") as results, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            child = os.fork()
            if not child:
                os.dup2(output.fileno(), 1)
                os.dup2(errors.fileno(), 2)
                self._be_child(library, memory, writing)
            os.close(writing)
            try:
                yield from _read_results(results)
            except BaseException:
                os.kill(child, signal.SIGKILL)
                raise
            finally:
                status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if status:
                errors.seek(0)
                ending = f"crashed ({signal.strsignal(-status)})" if status < 0 else "could not run"
                detail = errors.read(1000).decode(errors="replace").strip()
                what = f"the loop's body {ending} in iterations {self.cuts[0]} to {self.cuts[-1] - 1}"
                raise RuntimeError(MARK + ": ".join(filter(None, [what, detail])) + MARK)
            output.seek(0)
            yield from ((Kind.OUTPUT.value, text) for text in iter(lambda: output.read(CHUNK), b""))

    def _be_child(self, library: bytes, memory: int, results: int) -> NoReturn:
        try:
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL.value, 0, 0, 0)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            with open(os.memfd_create("library"), "wb") as file:
                _store(file, 0, library)
                loaded = ctypes.CDLL(f"/proc/self/fd/{file.fileno()}")
            cuts = struct.pack(f"{len(self.cuts)}q", *self.cuts)
            pages, written = _table(self.pages), _table(self.written)
            loaded.o2c_run_task(
                loaded[self.symbol], self.arguments, cuts, len(self.cuts), memory, pages, written, results
            )
            os._exit(0)
        except Exception as error:
            os.write(2, "".join(traceback.format_exception_only(error)).encode())
        finally:
            os._exit(1)


def _read_results(results: IO[bytes]) -> Iterator[Result]:
    """Neighbouring parts of reductions are joined, since Spark pays for each item."""
    partials = bytearray()
    while len(head := results.read(HEAD.size)) == HEAD.size:
        kind, length = HEAD.unpack(head)
        if kind == Kind.PARTIALS:
            partials += results.read(length)
        else:
            yield kind, results.read(length)
        if len(partials) >= CHUNK:
            yield Kind.PARTIALS.value, bytes(partials)
            partials.clear()
    if partials:
        yield Kind.PARTIALS.value, bytes(partials)


def _fetch(broadcast: "Broadcast[bytes]") -> bytes:
    """A worker would keep each value in memory for good, though the executor has it in a file."""
    value = broadcast.value
    if broadcast._path:
        del broadcast._value
    return value


def _store(file: IO[bytes], offset: int, data: bytes) -> None:
    file.seek(offset)
    file.write(data)
    file.flush()


def _table(rows: list[tuple[int, int, int]]) -> bytes:
    return b"".join(struct.pack("3Q", *row) for row in [*rows, (0, 0, 0)])
