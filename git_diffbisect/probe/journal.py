"""The runs of one search, on disk before the next begins, so that no kill loses one.

A journal is JSON Lines: a header with the format's version and the search's identity, then a
line for each run (see records.py). It holds what happened, not how it was judged.
"""

import fcntl
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

import msgspec

from git_diffbisect.diff import Changes
from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.probe.records import RunLine, StoredRun, stored_runs
from git_diffbisect.search.model import Probe
from git_diffbisect.worktree.job import Notify, Run

VERSION = 2
_FILE = "journal.jsonl"
_RUNS_KEPT = 5

# Everything that a verdict depends on, under the names by which a user knows it.
Identity = Mapping[str, Any]
# Names an ignored file that was written after a time, in nanoseconds, if there is one.
ChangedSince = Callable[[int], str | None]


class JournalBusyError(Refusal):
    pass


class DamagedJournalError(Refusal):
    pass


class Journal:
    """Holds its folder's lock for as long as it is open."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.runs: list[StoredRun] = []
        self._file = (folder / _FILE).open("r+b", buffering=0)
        self._ends: list[int] = []  # where the header and each run end
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.identity = self._read()
        except BlockingIOError:
            self.close()
            raise JournalBusyError(
                "busy", "Another git diffbisect is working on this search; wait for it to end."
            ) from None
        except BaseException:
            self.close()
            raise

    @classmethod
    def create(cls, folder: Path, identity: Identity) -> Self:
        """The folder appears whole and locked, or not at all."""
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".", dir=folder.parent))
        (draft / "output").mkdir()
        (draft / _FILE).write_bytes(_line({"version": VERSION, "search": identity}))
        journal = cls(draft)
        journal.folder = draft.rename(folder)
        return journal

    @property
    def began_ns(self) -> int:
        """When the search began, as the name that `begin` gave its folder tells."""
        with suppress(ValueError):
            return int(self.folder.name.partition("-")[0], 16)
        return 0

    def close(self) -> None:
        self._file.close()

    def record(self, probe: Probe, run: Run, changes: Changes | None) -> None:
        """`changes` is the diff whose hunks the probe reverts, if there is one."""
        stored = StoredRun(
            RunLine.of(probe, run, changes), changes.naming.all_names if changes else None
        )
        line = _line(msgspec.to_builtins(stored.line))
        if stored.hunks != (self.runs[-1].hunks if self.runs else None):
            line = _line({"hunks": stored.hunks}) + line
        try:
            self._file.truncate(self._file.seek(self._ends[-1]))  # drops a torn line
            while line:
                line = line[self._file.write(line) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            raise RuntimeFault(
                "journal-unwritable",
                f"A verdict could not be saved in {self.folder} ({error.strerror}); "
                "make room, then add --resume to go on.",
            ) from error
        self._ends.append(self._file.tell())
        self.runs.append(stored)

    def rewind(self, keep: int) -> None:
        """Forget all but the first runs."""
        del self._ends[keep + 1 :]
        self._file.truncate(self._ends[-1])
        del self.runs[keep:]

    def _read(self) -> Identity:
        # What follows the last newline is nothing, or a line that a kill cut short.
        *lines, _ = self._file.readall().split(b"\n")
        ends = list(accumulate(len(line) + 1 for line in lines))
        try:
            header, *entries = map(json.loads, lines)
            if header["version"] > VERSION:
                raise Refusal(
                    "newer-format",
                    f"A newer git-diffbisect wrote {self.folder / _FILE}; upgrade to read it.",
                )
            self._ends = ends[:1]
            for stored, end in zip(stored_runs(entries), ends[1:], strict=True):
                if stored:
                    self.runs.append(stored)
                    self._ends.append(end)
            return dict(header["search"])
        except (msgspec.ValidationError, ValueError, KeyError, TypeError) as error:
            raise DamagedJournalError(
                "damaged-journal",
                f"{self.folder / _FILE} is damaged; delete its folder and start the search again.",
            ) from error


def begin(
    home: Path, identity: Identity, resume: bool, notify: Notify, changed_since: ChangedSince
) -> Journal:
    """A journal under `home`: a new one, or with `resume` the latest of the same search."""
    identity = json.loads(json.dumps(identity))
    if resume and (journal := _latest_match(home, identity)):
        if path := changed_since(journal.began_ns):
            journal.close()
            raise Refusal(
                "resume-mismatch",
                f"The last search cannot be resumed, for the ignored file {path} has changed "
                "since it began, and may change its verdicts. Drop --resume to start anew.",
            )
        return journal
    if resume:
        notify("There is no search to resume, so this one starts from the beginning.")
    for folder in _newest_first(home)[_RUNS_KEPT - 1 :]:
        if not _is_in_use(folder):
            shutil.rmtree(folder, ignore_errors=True)
    return Journal.create(home / f"{time.time_ns():x}-{os.getpid()}", identity)


def latest_is_by_position(home: Path) -> bool:
    """Whether it gives hunks by their numbers, which hold only if the diff is cut as it was."""
    for journal in _openable(home, []):
        journal.close()
        return any(run.hunks is None for run in journal.runs)
    return False


def _latest_match(home: Path, identity: Identity) -> Journal | None:
    objections: list[Refusal] = []
    for journal in _openable(home, objections):
        # An earlier release knew fewer options.
        stored = journal.identity
        differences = [
            name for name in identity if identity[name] != stored.get(name, identity[name])
        ]
        if not differences:
            return journal
        journal.close()
        objections.append(
            Refusal(
                "resume-mismatch",
                f"The last search cannot be resumed, for this one differs in: "
                f"{', '.join(differences)}. Drop --resume to start anew.",
            )
        )
    if objections:
        raise objections[0]
    return None


def _openable(home: Path, objections: list[Refusal]) -> Iterator[Journal]:
    for folder in _newest_first(home):
        try:
            yield Journal(folder)
        except FileNotFoundError:  # another run has just pruned it
            continue
        except Refusal as refusal:
            objections.append(refusal)


def _newest_first(home: Path) -> list[Path]:
    return sorted(home.glob("[!.]*"), reverse=True)


def _is_in_use(folder: Path) -> bool:
    try:
        with (folder / _FILE).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"
