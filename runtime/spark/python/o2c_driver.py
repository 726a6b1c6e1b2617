"""The Spark application: runs each of the program's loops as one job."""

import contextlib
import itertools
import os
import pickle
import re
import socket
from collections.abc import Iterable, Iterator
from pathlib import Path

from o2c_channel import Channel, Fault, Kind
from o2c_config import Config, Verbosity
from o2c_pieces import Piece, Pieces, Provider
from o2c_progress import Console
from o2c_request import Access, Request, merged
from o2c_task import CHUNK, MARK, Result, Task
from pyspark import RDD, Broadcast, SparkConf, SparkContext, StorageLevel

# What a task should hold, if the subscripts let the data be divided.
TASK_BYTES = 64 << 20
# The results that pass through the driver at once.
BATCH_BYTES = 64 << 20


def main() -> None:
    folder = Path(__file__).parent
    with socket.socket(socket.AF_UNIX) as launcher:
        launcher.connect(f"/proc/self/fd/{os.open(folder, os.O_PATH)}/socket")
        connection, terminal = socket.recv_fds(launcher, 1, 2)[1]
        config: Config = pickle.load(launcher.makefile("rb"))
    channel = Channel(socket.socket(fileno=connection))
    with open(terminal, "w", errors="replace") as stream, contextlib.suppress(EOFError, ConnectionError):
        try:
            application = Application(config, folder, channel, Console(stream, config.verbosity))
            while True:
                application.run(Request(channel))
                channel.send(Kind.DONE)
        except Exception as error:
            channel.send(Kind.FAILED, config.redact(explain(error)).encode(errors="replace"))


def explain(error: Exception) -> str:
    """Spark's report without its stack traces."""
    text = str(error)
    if isinstance(error, Fault):
        return text
    if crash := re.search(f"RuntimeError: {MARK}(.*?){MARK}", text, re.DOTALL):
        return crash[1]
    lines = [line.lstrip(": ")[:400] for line in text.splitlines() if re.match(r"(?!An error occurred)\S", line)]
    return "\n  ".join(list(dict.fromkeys(lines))[:3]) or repr(error)


def start(config: Config, folder: Path) -> SparkContext:
    # The JVM holds what spark-submit was given.
    SparkContext._ensure_initialized()
    conf = SparkConf().setAll(list(config.settings.items()))
    defaults = {
        "spark.local.dir": str(folder / ("" if config.storage else config.working_dir)),
        "spark.log.level": "INFO" if config.verbosity == Verbosity.DEBUG else "ERROR",
        # Broadcasts are in files anyway. The heap is for results, which come with their tasks' replies.
        "spark.memory.fraction": "0.2",
        "spark.task.maxDirectResultSize": str(BATCH_BYTES + 2 * CHUNK),
        "spark.ui.showConsoleProgress": "false",
        # Otherwise the counts of tasks miss the second of two events that come close together.
        "spark.ui.liveUpdate.period": "0",
        "spark.redaction.regex": "(?i)secret|password|token|credential|key",
    }
    if re.match(r"local|spark://(localhost|127\.)", conf.get("spark.master") or "local"):
        defaults |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
        defaults |= {"spark.ui.enabled": "false"}
    is_local = re.fullmatch(r"local(\[.*])?", conf.get("spark.master") or "local")
    if is_local and (folder / "pyspark").exists():
        defaults["spark.python.daemon.module"] = "o2c_daemon"
    for name, value in defaults.items():
        conf.setIfMissing(name, value)
    # Local workers have the folder on their path already.
    modules = [] if is_local else [str(folder / "o2c_task.py"), str(folder / "o2c_channel.py")]
    return SparkContext(conf=conf, pyFiles=modules)


class Application:
    def __init__(self, config: Config, folder: Path, channel: Channel, console: Console) -> None:
        self._config = config
        self._channel = channel
        self._console = console
        self._context = context = start(config, folder)
        self._pieces = Pieces(context, channel, Provider(context, config, folder) if config.storage else None)
        self._libraries: dict[bytes, Broadcast[bytes]] = {}
        self._no_files: RDD[tuple[str, bytes]] = context.parallelize([], 1)
        if not str(context.master).startswith("local"):
            # The number of cores is known only once executors have come.
            with console.progress(context, "Spark's start"):
                self._no_files.collect()
        console.inform(f"Spark application {context.applicationId} runs on {context.master}")

    def run(self, request: Request) -> None:
        whole = request.accesses(range(request.runs))
        shares = self._divide(request, whole)
        accesses = [request.accesses(runs) for runs in shares]
        needs = [merged(access.span.pages() for access in each) for each in accesses]
        sent = self._pieces.refresh(needs, request.blocks)
        if request.traces:
            self._trace(request, accesses, sent)
        # Each task is an RDD of its own, since every task of a Python RDD is sent all the RDD's broadcasts.
        job = self._context.union([self._task(request, *each) for each in zip(shares, accesses, strict=True)])
        stored = sum(span.size for span in merged(access.span for access in whole if access.unit))
        is_small = stored + request.runs * request.partial_bytes <= BATCH_BYTES
        self._context.setJobDescription(request.kernel)
        with self._console.progress(self._context, request.kernel):
            for kind, data in job.collect() if is_small else self._collect_in_batches(job):
                self._channel.send(kind, data)

    def _divide(self, request: Request, whole: list[Access]) -> list[range]:
        """The runs of each task."""
        if self._config.task_iterations:
            count = -(-request.cuts[-1] // self._config.task_iterations)
        else:
            middle = request.accesses(range(request.runs // 2, request.runs // 2 + 1))
            divisible = sum(access.span.size for access in whole) - sum(access.span.size for access in middle)
            count = max(self._context.defaultParallelism * self._config.tasks_per_core, divisible // TASK_BYTES)
        count = min(count, request.runs)
        return [range(request.runs * task // count, request.runs * (task + 1) // count) for task in range(count)]

    def _task(self, request: Request, runs: range, accesses: list[Access]) -> RDD[Result]:
        pages = merged(access.span.pages() for access in accesses)
        pieces = {piece.span.begin: piece.content for span in pages for piece in self._pieces.covering(span)}
        if request.library not in self._libraries:
            self._libraries[request.library] = self._context.broadcast(request.library)
        cuts = list(request.cuts[runs.start : runs.stop + 1])
        task = Task(
            library=self._libraries[request.library],
            symbol=request.symbol,
            arguments=request.arguments,
            cuts=cuts if request.partial_bytes else [cuts[0], cuts[-1]],
            pieces=[
                (address, content) for address, content in pieces.items() if isinstance(content, bytes | Broadcast)
            ],
            pages=[(*span, 0) for span in pages],
            written=sorted({(*access.span, access.unit) for access in accesses if access.unit}),
        )
        files = ",".join(content for content in pieces.values() if isinstance(content, str))
        source = self._context.binaryFiles(files, 1).coalesce(1) if files else self._no_files
        return source.mapPartitions(task.run)

    def _collect_in_batches(self, job: RDD[Result]) -> Iterator[Result]:
        """The results wait on the executors' disks. If one is lost, Spark runs its tasks again."""
        job.persist(StorageLevel.DISK_ONLY)
        counts = job.mapPartitions(lambda results: [sum(1 for _ in results)]).collect()
        places = [(task, position) for task, count in enumerate(counts) for position in range(count)]
        for at in range(0, len(places), BATCH_BYTES // CHUNK):
            yield from self._collect(job, places[at : at + BATCH_BYTES // CHUNK])
        job.unpersist()

    def _collect(self, job: RDD[Result], places: list[tuple[int, int]]) -> list[Result]:
        def select(task: int, results: Iterable[Result]) -> Iterator[Result]:
            return itertools.compress(results, ((task, position) in places for position in itertools.count()))

        return self._context.runJob(job.mapPartitionsWithIndex(select), iter, sorted({task for task, _ in places}))

    def _trace(self, request: Request, accesses: list[list[Access]], sent: list[Piece]) -> None:
        for name in sorted({access.name for each in accesses for access in each}):
            parts = [merged(access.span.pages() for access in each if access.name == name) for each in accesses]
            spans = merged(span for part in parts for span in part)
            new = sum(piece.span.size for piece in sent if any(piece.span.overlaps(span) for span in spans))
            most = max(sum(span.size for span in part) for part in parts)
            how = "broadcast" if all(part == spans for part in parts) else "partitioned"
            self._console.say(f"send {name} {how}, {new} new bytes, at most {most} for a task, in {request.function}")
        self._console.say(
            f"launch {request.kernel} grid={len(accesses)},1,1 block=1,1,1 on device 0 in {request.function}"
        )
