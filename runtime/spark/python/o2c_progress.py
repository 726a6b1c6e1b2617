"""What the user sees while a loop runs."""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import TextIO

from o2c_config import Verbosity
from pyspark import SparkContext

PERIOD_SECONDS = 0.5
LONG_SECONDS = 2
STARVED_SECONDS = 20


class Console:
    """The program's standard error."""

    def __init__(self, stream: TextIO, verbosity: Verbosity) -> None:
        self._stream = stream
        self._is_verbose = verbosity >= Verbosity.INFO
        self._redraws = stream.isatty() and verbosity in (Verbosity.USUAL, Verbosity.INFO)
        self._has_drawn = False

    def say(self, text: str) -> None:
        self._draw("")
        print(f"omp2cuda: {text}", file=self._stream, flush=True)

    def inform(self, text: str) -> None:
        if self._is_verbose:
            self.say(text)

    @contextlib.contextmanager
    def progress(self, context: SparkContext, name: str) -> Iterator[None]:
        """A terminal gets one line that changes. Elsewhere there is a line for each step, if the user asked."""
        done = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(context, name, done), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
            self._draw("")

    def _watch(self, context: SparkContext, name: str, done: threading.Event) -> None:
        start = last_busy = time.monotonic()
        shown = ""
        while not done.wait(PERIOD_SECONDS if self._redraws or self._is_verbose else STARVED_SECONDS / 4):
            now, tracker = time.monotonic(), context.statusTracker()
            stage = next(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())), None)
            if not stage or stage.numActiveTasks:
                last_busy = now
            elif now - last_busy > STARVED_SECONDS:
                self.say(f"{name} is waiting for an executor; has the cluster a worker with free cores and memory?")
                last_busy = now
            if not stage:
                continue
            text = f"{name}: {stage.numCompletedTasks} of {stage.numTasks} tasks done, {stage.numActiveTasks} running"
            if self._redraws and now - start > LONG_SECONDS:
                self._draw(f"omp2cuda: {text}, {now - start:.0f} s")
            elif not self._redraws and text != shown:
                self.inform(text)
            shown = text

    def _draw(self, text: str) -> None:
        if text or self._has_drawn:
            print(f"\r{text}\x1b[K", end="", file=self._stream, flush=True)
        self._has_drawn = bool(text)
