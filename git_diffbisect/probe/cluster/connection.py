"""A Dask client on which no call waits for ever: its own go on waiting for a lost scheduler."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from typing import Any

import dask.config
from dask.utils import parse_timedelta
from distributed import Client
from distributed.comm.core import CommClosedError

from git_diffbisect.errors import RuntimeFault

_POLL_SECONDS = 0.02
_LOOK_SECONDS = 1.0
_SCHEDULER_LOST = "The connection to the Dask scheduler was lost"


class UnwantedError(Exception):
    """The caller has stopped waiting."""


class Connection:
    def __init__(self, address: str) -> None:
        timeout = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        self._patience = 2 * timeout  # for a silent scheduler, and for a cluster with no worker
        self._trouble = ""
        try:
            self.client: Any = Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise RuntimeFault(
                "scheduler-unreachable",
                f"No Dask scheduler answers at {address}; check the address, that it is running, "
                "and Dask's TLS settings.",
                str(error.__cause__ or error),
            ) from error
        self._loop = self.client.loop.asyncio_loop  # type: ignore[union-attr]
        self._watch = asyncio.run_coroutine_threadsafe(self._keep_watch(), self._loop)

    def ask(self, call: Callable[[], Awaitable[Any]], cancel: threading.Event | None = None) -> Any:
        """Make a call in the client's own loop, where its methods return awaitables."""

        async def make_call() -> Any:
            return await call()

        self._require_cluster()
        answer = asyncio.run_coroutine_threadsafe(make_call(), self._loop)
        try:
            while wait([answer], _POLL_SECONDS).not_done and not answer.cancelled():
                self._require_cluster()
                if cancel and cancel.is_set():
                    raise UnwantedError
            return answer.result()
        except (CancelledError, CommClosedError):
            raise lost(_SCHEDULER_LOST) from None
        finally:
            answer.cancel()

    def ask_in_passing(self, call: Callable[[], Awaitable[Any]]) -> None:
        """For a call that may go unanswered."""
        with suppress(RuntimeFault, OSError, ValueError):
            self.ask(lambda: asyncio.wait_for(call(), self._patience))

    def close(self) -> None:
        self._watch.cancel()
        with suppress(OSError, CancelledError):
            self.client.close(timeout=self._patience)

    def _require_cluster(self) -> None:
        if self.client.status != "running":
            self._trouble = _SCHEDULER_LOST
        if self._trouble:
            raise lost(self._trouble)

    async def _keep_watch(self) -> None:
        last_worker = time.monotonic()
        try:
            while time.monotonic() - last_worker < self._patience:
                await asyncio.sleep(_LOOK_SECONDS)
                if await asyncio.wait_for(self.client.nthreads(), self._patience):
                    last_worker = time.monotonic()
            self._trouble = "The Dask scheduler has no worker; start one with `dask worker`"
        except OSError:
            self._trouble = _SCHEDULER_LOST


def lost(what: str) -> RuntimeFault:
    return RuntimeFault(
        "cluster-lost", f"{what}. The verdicts so far are saved: add --resume to go on."
    )
