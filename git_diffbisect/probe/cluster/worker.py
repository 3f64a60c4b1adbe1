"""The part that runs on a Dask worker: the host backend, on a repository made from a shipment."""

import asyncio
import fcntl
import signal
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from distributed import SchedulerPlugin, Status, WorkerPlugin, get_worker

from git_diffbisect.errors import RuntimeFault
from git_diffbisect.probe.cluster.shipment import Pack, Shipment
from git_diffbisect.probe.host import HostBackend
from git_diffbisect.worktree.disk import remove
from git_diffbisect.worktree.ignored import IgnoredFiles
from git_diffbisect.worktree.job import Ending, Job, Run
from git_diffbisect.worktree.process import end_marked

_PREFIX = "diffbisect-station-"
_POLL_SECONDS = 0.05
_DYING_SECONDS = 1.0
_ENDED_BY_SIGNAL = (signal.SIGKILL, signal.SIGTERM)
_ENDED_IN_A_SHELL = tuple(128 + number for number in _ENDED_BY_SIGNAL)
_NO_VERDICT = Run(Ending.CANCELLED, None, 0.0), b""


class Depot(WorkerPlugin):
    """Dask hands a plugin to every worker, also to one that joins later."""

    def __init__(self, shipment: Shipment) -> None:
        self._shipment = shipment

    def setup(self, worker: Any) -> None:
        self.station = Station(self._shipment, Path(worker.local_directory).parent)

    async def teardown(self, worker: Any) -> None:
        await asyncio.to_thread(self.station.close)  # the worker may be serving others too


class Caretaker(SchedulerPlugin):
    """Takes a depot off the workers when its client has gone, even if that was killed."""

    def __init__(self, client: str, depot: str) -> None:
        self._client, self._depot = client, depot

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.loop.add_callback(self._leave, scheduler)

    async def _leave(self, scheduler: Any) -> None:
        scheduler.remove_plugin(self._depot)
        if self._depot in scheduler.worker_plugins:
            await scheduler.unregister_worker_plugin(None, self._depot)


def probe_on_worker(depot: str, job: Job, packs: tuple[Pack, ...]) -> tuple[Run, bytes]:
    """The run and its kept output. Dask cannot stop a task, so this watches for being dropped."""
    worker = get_worker()
    key, cancel = worker.get_current_task(), threading.Event()
    plugin = worker.plugins.get(depot)
    if not isinstance(plugin, Depot):  # the worker is just joining, or leaving
        return _NO_VERDICT
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(plugin.station.run, job, packs, cancel)
        while wait([running], _POLL_SECONDS).not_done:
            task = worker.state.tasks.get(key)
            if _is_leaving(worker) or task is None or task.state == "cancelled":
                cancel.set()
    try:
        run, output = running.result()
    except OSError as error:
        raise RuntimeFault(
            "worker-failed",
            f"The Dask worker {worker.address} cannot run probes; check that it has git and a "
            "writable --local-directory, then add --resume to go on.",
            str(error),
        ) from error
    if run.code in (_ENDED_BY_SIGNAL if run.ending is Ending.SIGNALLED else _ENDED_IN_A_SHELL):
        time.sleep(_DYING_SECONDS)  # what ended the command may be about to end this worker
    return _NO_VERDICT if _is_leaving(worker) else (run, output)


def _is_leaving(worker: Any) -> bool:
    return worker.status not in (Status.running, Status.paused)


class Station:
    """One search's repository and warm worktrees on one worker."""

    def __init__(self, shipment: Shipment, parent: Path) -> None:
        self._shipment, self._parent = shipment, parent.resolve()
        self._backend: HostBackend | None = None
        self._unloaded: set[str] = set()
        self._running: set[threading.Event] = set()
        self._is_closed = False
        self._state = threading.Condition()
        self._cleanup = ExitStack()

    def run(self, job: Job, packs: tuple[Pack, ...], cancel: threading.Event) -> tuple[Run, bytes]:
        with self._state:
            if self._is_closed:
                return _NO_VERDICT
            backend = self._backend = self._backend or self._open()
            for pack in packs:
                if pack.commit not in self._unloaded:
                    pack.unload(self._folder / "git")
                    self._unloaded.add(pack.commit)
            self._running.add(cancel)
        try:
            with tempfile.NamedTemporaryFile(dir=self._folder) as output:
                return backend.run(replace(job, output=Path(output.name)), cancel), output.read()
        finally:
            with self._state:
                self._running.remove(cancel)
                self._state.notify_all()

    def close(self) -> None:
        with self._state:
            self._is_closed = True
            for cancel in self._running:
                cancel.set()
            self._state.wait_for(lambda: not self._running)
            self._cleanup.close()
        _clear_abandoned(self._parent)

    def _open(self) -> HostBackend:
        _clear_abandoned(self._parent)
        self._folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=self._parent))
        lock = self._cleanup.enter_context((self._folder / "new-lock").open("w"))
        fcntl.flock(lock, fcntl.LOCK_EX)
        Path(lock.name).rename(self._folder / "lock")
        recipe = self._shipment.recipe
        if recipe.keep_worktrees:
            self._cleanup.callback((self._folder / "lock").unlink)
        project = self._shipment.unload(self._folder)
        ignored = IgnoredFiles.of(project.repository, recipe)
        backend = HostBackend(project, ignored, 1, _unheard, parent=self._folder)
        self._cleanup.callback(backend.close)
        return backend


def _unheard(message: str) -> None:
    """No user is watching a worker."""


def _clear_abandoned(parent: Path) -> None:
    """The stations that no one holds: those closed, and those of killed workers."""
    for lock in parent.glob(f"{_PREFIX}*/lock"):
        with suppress(OSError), lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            end_marked(str(lock.parent))
            remove(lock.parent)
