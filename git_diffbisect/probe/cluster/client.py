"""The backend that hands probes to a Dask scheduler."""

import asyncio
import logging
import os
import secrets
import threading
import time
import warnings
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import dask.config
from distributed import KilledWorker, LocalCluster, Security

from git_diffbisect import __version__
from git_diffbisect.errors import RuntimeFault
from git_diffbisect.probe.cluster.connection import Connection, UnwantedError, lost
from git_diffbisect.probe.cluster.shipment import Shipment, packs_for
from git_diffbisect.probe.cluster.worker import Caretaker, Depot, probe_on_worker
from git_diffbisect.probe.options import Placement
from git_diffbisect.text import counted
from git_diffbisect.worktree.job import Ending, Job, Notify, Project, Recipe, Run
from git_diffbisect.worktree.lease import Lease

_ATTEMPTS = 5
_PAUSE_SECONDS = 0.5
# Sent as text, for a process that lacks the package could not unpickle a function of ours.
_VERSION_THERE = (
    "__import__('importlib.util').util.find_spec('git_diffbisect') "
    "and __import__('git_diffbisect').__version__"
)


class ClusterBackend:
    def __init__(
        self, project: Project, recipe: Recipe, placement: Placement, notify: Notify
    ) -> None:
        logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
        warnings.filterwarnings("ignore", "Sending large graph")
        self._repository = project.repository
        self._depot = f"diffbisect-{secrets.token_hex(6)}"
        shipment = Shipment.of(project, recipe, placement.send)
        with ExitStack() as stack:
            address, place = placement.scheduler, "the workers' local directories"
            if not address:
                lease = Lease(self._repository, recipe.keep_worktrees)
                stack.callback(lease.release)
                place = str(lease.folder)
                address = _start_local(stack, place, placement.jobs)
            self._connection = stack.enter_context(closing(Connection(address)))
            self._client = self._connection.client
            threads = self._await_workers(notify)
            self._check_versions()
            stack.callback(self._withdraw)
            self._enlist(shipment)
            if recipe.keep_worktrees:
                stack.callback(notify, f"Kept the worktrees in {place}")
            self._cleanup = stack.pop_all()
        self.slots = min(placement.jobs or sum(threads), sum(threads))
        workers, probes = counted(len(threads), "worker"), counted(self.slots, "probe")
        notify(f"Running on {workers}, {probes} at a time.")

    def run(self, job: Job, cancel: threading.Event) -> Run:
        errand = _Errand(self._depot, job, packs_for(self._repository, job.overlay))
        for _ in range(_ATTEMPTS):
            try:
                run, output = self._connection.ask(lambda: self._attempt(errand), cancel)
            except KilledWorker:
                continue
            except UnwantedError:
                return Run(Ending.CANCELLED, None, 0.0)
            if run.ending is not Ending.CANCELLED:  # else its worker was shutting down
                job.output.write_bytes(output)
                return run  # type: ignore[no-any-return]
            cancel.wait(_PAUSE_SECONDS)
        raise lost("One probe lost its Dask worker again and again")

    def close(self) -> None:
        self._cleanup.close()

    async def _attempt(self, errand: "_Errand") -> Any:
        future = self._client.submit(errand, key=f"{self._depot}-{secrets.token_hex(6)}")
        try:
            await future.exception()  # waits for the end, and fetches nothing
        except asyncio.CancelledError:
            future.release()  # a worker ends the processes of a task that no one wants
            raise
        # Dask fetches several results in one request, so to cancel one would cancel them all.
        return await asyncio.shield(_fetch(future))

    def _await_workers(self, notify: Notify) -> list[int]:
        """Returns each worker's number of threads."""
        ask = self._connection.ask
        if not ask(self._client.nthreads):
            notify("Waiting for a Dask worker.")
        while not (threads := ask(self._client.nthreads)):
            time.sleep(_PAUSE_SECONDS)
        return list(threads.values())

    def _check_versions(self) -> None:
        ask, client = self._connection.ask, self._client
        versions = {
            "scheduler": ask(lambda: client.run_on_scheduler(eval, _VERSION_THERE, {})),
            **{
                f"worker {address}": version
                for address, version in ask(lambda: client.run(eval, _VERSION_THERE, {})).items()
            },
        }
        for member, version in versions.items():
            if version != __version__:
                raise RuntimeFault(
                    "cluster-version",
                    f"The Dask {member} lacks git-diffbisect {__version__}; install that "
                    "version on the scheduler and on every worker.",
                )

    def _enlist(self, shipment: Shipment) -> None:
        for plugin in (Caretaker(self._client.id, self._depot), Depot(shipment)):
            self._connection.ask(partial(self._client.register_plugin, plugin, name=self._depot))

    def _withdraw(self) -> None:
        """The caretaker would do it too, but only after we have gone."""
        self._connection.ask_in_passing(lambda: self._client.unregister_worker_plugin(self._depot))


async def _fetch(future: Any) -> Any:
    try:
        return await future
    finally:
        future.release()


def _start_local(stack: ExitStack, folder: str, jobs: int | None) -> str:
    """Threads will do, since all the work is in the probes' own processes."""
    # The scheduler takes its folder from this setting alone.
    stack.enter_context(dask.config.set({"temporary-directory": folder}))
    security = Security()  # type: ignore[no-untyped-call]
    cluster = LocalCluster(  # type: ignore[no-untyped-call]
        n_workers=1,
        threads_per_worker=jobs or os.cpu_count(),
        processes=False,
        host="127.0.0.1",
        protocol="tls" if security.require_encryption else "tcp",
        security=security,
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL + 1,
    )
    return str(stack.enter_context(cluster).scheduler_address)


class _Errand:
    """A callable, because Dask would search plain arguments for keys and rebuild them."""

    def __init__(self, *arguments: Any) -> None:
        self._arguments = arguments

    def __call__(self) -> tuple[Run, bytes]:
        return probe_on_worker(*self._arguments)
