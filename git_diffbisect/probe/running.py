"""The probes that are running just now, each on a thread of its own."""

import math
import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from git_diffbisect.probe.backend import Backend
from git_diffbisect.search.model import Probe
from git_diffbisect.worktree.job import Job, Run

# A signal that another thread received is handled only once the main one wakes.
_LONGEST_SLEEP = 0.25


@dataclass(frozen=True)
class RunningProbe:
    job: Job
    cancel: threading.Event
    future: Future[Run]


class RunningProbes:
    def __init__(self, backend: Backend) -> None:
        self.running: dict[Probe, RunningProbe] = {}
        self.launched = 0
        self._backend = backend
        self._threads = ThreadPoolExecutor(backend.slots)
        self._news: queue.SimpleQueue[None] = queue.SimpleQueue()

    @property
    def free_slots(self) -> int:
        return self._backend.slots - len(self.running)

    def launch(self, probe: Probe, job: Job) -> None:
        cancel = threading.Event()
        future = self._threads.submit(self._backend.run, job, cancel)
        future.add_done_callback(lambda _: self.wake())
        self.running[probe] = RunningProbe(job, cancel, future)
        self.launched += 1

    def wake(self) -> None:
        """End a `wait`. Safe in a signal handler."""
        self._news.put(None)

    def wait(self, seconds: float | None) -> None:
        end = time.monotonic() + (math.inf if seconds is None else seconds)
        has_news = False
        while not has_news and (left := end - time.monotonic()) > 0:
            with suppress(queue.Empty):
                self._news.get(timeout=min(left, _LONGEST_SLEEP))
                has_news = True
                while True:  # one look serves for all the news so far
                    self._news.get_nowait()

    def finished(self) -> Iterator[tuple[Probe, Run]]:
        for probe, running in list(self.running.items()):
            if running.future.done():
                del self.running[probe]
                yield probe, running.future.result()

    def close(self) -> None:
        for running in self.running.values():
            running.cancel.set()
        self._threads.shutdown()
