"""Run a command so that nothing of it outlives the run, and no output can stall or flood us."""

import errno
import os
import re
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from git_diffbisect.worktree.job import Ending

# Children inherit it, so it finds those that leave the process group.
MARK = "DIFFBISECT_PROBE"
KEPT_HEAD_BYTES = 4 * 2**20
KEPT_TAIL_BYTES = 4 * 2**20
LONGEST_SECONDS = 4 * 3600.0  # for a command whose duration is unknown

_NOT_EXECUTABLE, _NOT_FOUND = 126, 127
_GRACE_SECONDS = 1.0
_POLL_SECONDS = 0.02
_CHUNK = 2**20
_REPEATS = 20
_MOST_LINES_KEPT, _LONGEST_LINE = 100_000, 4096
# Numbers that tell of progress: "42%", "3/90", "3 of 90", "ok 3", "case 3 passed".
_PROGRESS = re.compile(rb"\d[\d.]{0,8}(?: ?%|/\d| of \d|\W{1,9}(?:ok|pass))|ok \d+", re.IGNORECASE)
_ROW_OF_DOTS = b"." * 20  # one for each test


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    folder: Path
    env: Mapping[str, str]
    mark: str
    timeout: float | None = None  # None is LONGEST_SECONDS
    silence: float | None = None  # it also times out if it prints nothing for this long
    repetition: float | None = None  # or only repeats itself for this long


@dataclass(frozen=True)
class Finished:
    ending: Ending
    code: int | None
    seconds: float
    output: bytes  # stdout and stderr together

    @property
    def succeeded(self) -> bool:
        return self.ending is Ending.EXITED and self.code == 0


class Repeats:
    """Tells when a command has printed only lines that it printed before, but for their numbers.

    The limit is cut into periods, and those with a repeat are counted. So a burst of equal
    warnings counts once, and the quiet work after it not at all.
    """

    def __init__(self, limit: float) -> None:
        self._period = limit / _REPEATS
        self._periods: set[float] = set()  # since the last news
        self._seen: set[int] = set()
        self._unfinished = b""

    @property
    def is_looping(self) -> bool:
        return len(self._periods) > _REPEATS

    def add(self, data: bytes, now: float) -> None:
        text, _, rest = (self._unfinished + data).replace(b"\r", b"\n").rpartition(b"\n")
        self._unfinished = rest[-_LONGEST_LINE:]
        lines = text.translate(None, b"0123456789").split(b"\n")
        if self._learn(lines) or _ROW_OF_DOTS in text or self._learn(_PROGRESS.findall(text)):
            self._periods.clear()
        elif text:
            self._periods.add(now // self._period)

    def _learn(self, texts: list[bytes]) -> bool:
        """Whether any of them is new."""
        if len(self._seen) > _MOST_LINES_KEPT:
            self._seen.clear()
        known = len(self._seen)
        self._seen.update(map(hash, texts))
        return len(self._seen) > known


class HeadAndTail:
    """The head and the tail of a stream of any length."""

    def __init__(self, head: int = KEPT_HEAD_BYTES, tail: int = KEPT_TAIL_BYTES) -> None:
        self._head, self._tail = bytearray(), bytearray()
        self._sizes = head, tail
        self._dropped = False
        self.last_added = time.monotonic()
        self.repeats: Repeats | None = None

    def add(self, data: bytes) -> "HeadAndTail":
        if data:
            self.last_added = time.monotonic()
            if self.repeats:
                self.repeats.add(data, self.last_added)
        head_size, tail_size = self._sizes
        room = head_size - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if len(self._tail) > tail_size:
            del self._tail[:-tail_size]
            self._dropped = True
        return self

    def __bytes__(self) -> bytes:
        return bytes(self._head + b"\n[output left out]\n" * self._dropped + self._tail)


def run_process(launch: Launch, cancel: threading.Event) -> Finished:
    older = frozenset(psutil.pids())
    started = time.monotonic()
    try:
        process = _start(launch, launch.command)
    except OSError as error:  # reported as a shell would
        code = _NOT_FOUND if error.errno == errno.ENOENT else _NOT_EXECUTABLE
        return Finished(Ending.EXITED, code, 0.0, os.fsencode(f"{launch.command[0]}: {error}\n"))

    def reason_to_stop() -> Ending | None:
        if cancel.is_set():
            return Ending.CANCELLED
        limits = (launch.timeout or LONGEST_SECONDS, started), (launch.silence, output.last_added)
        is_late = any(limit and time.monotonic() - since > limit for limit, since in limits)
        is_looping = output.repeats and output.repeats.is_looping
        return Ending.TIMED_OUT if is_late or is_looping else None

    output = HeadAndTail()
    output.repeats = Repeats(launch.repetition) if launch.repetition else None
    with process:
        try:
            stop = _watch(process, output, reason_to_stop)
            seconds = time.monotonic() - started
        finally:
            _end_group(process, output)
            end_marked(launch.mark, older)
        # Bounded, for a process that hid from both may go on writing.
        for _ in range(64):
            if not _read(process, output, 0):
                break
    if stop:
        return Finished(stop, None, seconds, bytes(output))
    ending = Ending.SIGNALLED if process.returncode < 0 else Ending.EXITED
    return Finished(ending, abs(process.returncode), seconds, bytes(output))


def end_marked(mark: str, spared: frozenset[int] = frozenset()) -> None:
    """Kill every process that is marked with this folder, or with one below it."""
    deadline = time.monotonic() + _GRACE_SECONDS
    # Again and again, for one may have forked meanwhile, and dying takes a moment.
    while time.monotonic() < deadline:
        if not sum(_kill_if_marked(pid, mark) for pid in set(psutil.pids()) - spared):
            return
        time.sleep(0.001)


def _kill_if_marked(pid: int, mark: str) -> bool:
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if f"{process.environ().get(MARK)}/".startswith(f"{mark}/"):
            process.kill()
            return True
    return False


def _start(launch: Launch, command: Sequence[str]) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            command,
            cwd=launch.folder,
            env={**launch.env, MARK: launch.mark},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # with no terminal to read from either
        )
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        return _start(launch, ["sh", "-c", '"$@"', "sh", *command])  # a script with no #! line


def _watch(
    process: "subprocess.Popen[bytes]",
    output: HeadAndTail,
    reason_to_stop: Callable[[], Ending | None],
) -> Ending | None:
    """Read until the command itself has ended, whoever still holds its pipe."""
    while process.poll() is None:
        if stop := reason_to_stop():
            return stop
        if _read(process, output, _POLL_SECONDS) == 0:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
    return None


def _read(process: "subprocess.Popen[bytes]", output: HeadAndTail, patience: float) -> int | None:
    """How many bytes came: 0 at the end of the pipe, None if it is just quiet."""
    assert process.stdout
    poller = select.poll()
    poller.register(process.stdout, select.POLLIN)
    if not poller.poll(patience * 1000):
        return None
    data = os.read(process.stdout.fileno(), _CHUNK)
    output.add(data)
    return len(data)


def _end_group(process: "subprocess.Popen[bytes]", output: HeadAndTail) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        # The end of the pipe tells that all have gone. The group would count zombies too.
        while time.monotonic() < deadline:
            if _read(process, output, _POLL_SECONDS) == 0 and process.poll() is not None:
                break
        os.killpg(process.pid, signal.SIGKILL)
