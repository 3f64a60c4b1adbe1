"""The backend that hands probes to a Dask scheduler."""

import logging
import os
import secrets
import threading
import time
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from typing import Any

from distributed import Client, KilledWorker, LocalCluster, Security

from git_diffbisect import __version__
from git_diffbisect.cluster.shipment import Shipment, packs_for
from git_diffbisect.cluster.worker import Caretaker, Depot, probe_on_worker
from git_diffbisect.errors import RuntimeFault
from git_diffbisect.probe.backend import Ending, Job, Notify, Project, Recipe, Run
from git_diffbisect.probe.options import Placement
from git_diffbisect.text import counted
from git_diffbisect.workspace.lease import Lease

CONNECT_SECONDS = 10
WORKER_SECONDS = 60  # how long a cluster may be without any worker
_ATTEMPTS = 5
_POLL_SECONDS = 0.02
# Sent as text, for a worker that lacks the package could not unpickle a function of ours.
_VERSION_THERE = "__import__('git_diffbisect').__version__"


class ClusterBackend:
    def __init__(
        self, project: Project, recipe: Recipe, placement: Placement, notify: Notify
    ) -> None:
        logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
        self._repository = project.repository
        self._depot = f"diffbisect-{secrets.token_hex(6)}"
        shipment = Shipment.of(project, recipe, (*placement.send, *recipe.link))
        with ExitStack() as stack:
            address = placement.scheduler or self._start_local(stack, recipe, placement.jobs)
            self._client = _connect(address)
            stack.callback(self._leave)
            threads = self._enlist(shipment)
            self._cleanup = stack.pop_all()
        self.slots = min(placement.jobs or sum(threads), sum(threads))
        notify(f"Running on {counted(len(threads), 'worker')}, {self.slots} probes at a time.")

    def run(self, job: Job, cancel: threading.Event) -> Run:
        packs = packs_for(self._repository, job.overlay)
        for _ in range(_ATTEMPTS):
            try:
                result = self._attempt(_Errand(self._depot, job, packs), cancel)
            except KilledWorker:
                continue
            except CancelledError:
                raise _lost("The connection to the Dask scheduler was lost") from None
            if result is None:
                return Run(Ending.CANCELLED, None, 0.0)
            run, output = result
            if run.ending is not Ending.CANCELLED:  # else its worker was shutting down
                job.output.write_bytes(output)
                return run
            time.sleep(0.5)
        raise _lost("One probe lost its Dask worker again and again")

    def close(self) -> None:
        self._cleanup.close()

    def _attempt(self, errand: "_Errand", cancel: threading.Event) -> tuple[Run, bytes] | None:
        self._require_scheduler()
        future = self._client.submit(errand, key=f"{self._depot}-{secrets.token_hex(6)}")
        try:
            last_worker = last_look = time.monotonic()
            while future.status in ("pending", "lost"):
                if cancel.wait(_POLL_SECONDS):
                    return None
                self._require_scheduler()
                if (now := time.monotonic()) - last_look > 5:
                    last_look, last_worker = now, now if self._client.nthreads() else last_worker
                if now - last_worker > WORKER_SECONDS:
                    raise _lost("The Dask cluster has no worker left")
            result: tuple[Run, bytes] = future.result()
            return result
        except OSError:
            self._require_scheduler()
            raise
        finally:
            future.release()  # a worker ends the processes of a task that no one wants

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise CancelledError

    def _start_local(self, stack: ExitStack, recipe: Recipe, jobs: int | None) -> str:
        """Threads will do, since all the work is in the probes' own processes."""
        lease = Lease(self._repository, recipe.keep_worktrees)
        stack.callback(lease.release)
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
            local_directory=str(lease.folder),
            memory_limit=0,
            silence_logs=logging.CRITICAL + 1,
        )
        return str(stack.enter_context(cluster).scheduler_address)

    def _enlist(self, shipment: Shipment) -> list[int]:
        """Returns each worker's number of threads."""
        client = self._client
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise RuntimeFault(
                "no-workers", "The Dask scheduler has no worker; start one with `dask worker`."
            ) from None
        versions = client.run(eval, _VERSION_THERE, {}, on_error="return")
        for worker, version in versions.items():
            if version != __version__:
                raise RuntimeFault(
                    "worker-version",
                    f"The Dask worker {worker} lacks git-diffbisect {__version__}; install that "
                    "version on the scheduler and on every worker.",
                )
        client.register_plugin(Caretaker(client.id, self._depot), name=self._depot)
        client.register_plugin(Depot(shipment), name=self._depot)
        return list(client.nthreads().values())

    def _leave(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, ValueError):  # ValueError: it was never registered
                self._client.unregister_worker_plugin(self._depot)
        with suppress(OSError, CancelledError):
            self._client.close(timeout=CONNECT_SECONDS)


class _Errand:
    """A callable, because Dask would search plain arguments for keys and rebuild them."""

    def __init__(self, *arguments: Any) -> None:
        self._arguments = arguments

    def __call__(self) -> tuple[Run, bytes]:
        return probe_on_worker(*self._arguments)


def _connect(address: str) -> Any:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise RuntimeFault(
            "scheduler-unreachable",
            f"No Dask scheduler answers at {address}; check the address, that it is running, "
            "and Dask's TLS settings.",
            str(error.__cause__ or error),
        ) from error


def _lost(what: str) -> RuntimeFault:
    return RuntimeFault(
        "cluster-lost", f"{what}. The verdicts so far are saved: add --resume to go on."
    )
