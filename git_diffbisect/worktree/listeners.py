"""Find the servers outside a probe that it may have talked to. Only Linux tells, through /proc."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_LISTENING = "0A"


@dataclass(frozen=True)
class _Socket:
    port: int
    other_port: int
    is_listening: bool
    inode: str


class Listeners:
    """Make it before the probes, and ask it once they have ended and their own servers are gone."""

    def __init__(self, checkout: Path) -> None:
        self._checkout = checkout
        self._before = {(each.port, each.other_port) for each in _sockets()}

    def involved(self) -> list[str]:
        """Those that were connected to since. The system lists a closed connection for a minute."""
        sockets = list(_sockets())
        new = (each for each in sockets if (each.port, each.other_port) not in self._before)
        used = {port for each in new for port in (each.port, each.other_port)}
        standing = (s for s in sockets if s.is_listening and (s.port, 0) in self._before)
        servers = {each.port: each.inode for each in standing if each.port in used}
        return [self._described(port, inode) for port, inode in sorted(servers.items())]

    def _described(self, port: int, inode: str) -> str:
        for descriptor in Path("/proc").glob("[0-9]*/fd/*"):
            with suppress(OSError):
                if os.readlink(descriptor) == f"socket:[{inode}]":
                    process = descriptor.parents[1]
                    name = os.fsdecode((process / "comm").read_bytes()).strip()
                    is_own = (process / "cwd").resolve().is_relative_to(self._checkout)
                    place = ", started in your checkout" * is_own
                    return f"{name} on port {port} (process {process.name}{place})"
        return f"a server on port {port}"


def _sockets() -> Iterator[_Socket]:
    """The columns are those of Linux's Documentation/networking/proc_net_tcp."""
    for table in Path("/proc/net").glob("tcp*"):
        with suppress(OSError):
            for row in map(str.split, table.read_text().splitlines()[1:]):
                port, other_port = (int(address.rpartition(":")[2], 16) for address in row[1:3])
                yield _Socket(port, other_port, row[3] == _LISTENING, row[9])
