"""A run's claim on a temporary folder, by which the next run can clear up after a kill.

A lease is a JSON file in the repository, written before anything that it covers exists and locked
for as long as its run lives. One that can be locked is therefore a leftover.
"""

import fcntl
import json
import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.git.scratch import clear_scratch_folders
from git_diffbisect.text import counted
from git_diffbisect.worktree.disk import remove
from git_diffbisect.worktree.job import Notify
from git_diffbisect.worktree.process import end_marked

VERSION = 1
CONTAINER_LABEL = "git-diffbisect"
_PREFIX = "diffbisect-"
_SHORT = Path("/tmp").resolve()
# A Unix socket's path has at most 104 bytes. With this, a probe's TMPDIR is no longer than macOS's.
_LONGEST_FOLDER = 40


class _Format(msgspec.Struct):
    version: int


class _Terms(_Format):
    folder: str
    keep: bool
    engine: str | None  # whose containers are to be removed


class Lease:
    def __init__(
        self,
        repository: Repository,
        keep: bool = False,
        engine: str | None = None,
        parent: Path | None = None,
    ) -> None:
        self._repository = repository
        parent = parent or Path(tempfile.gettempdir())
        self.folder = parent.resolve() / f"{_PREFIX}{secrets.token_hex(5)}"
        if self.folder.is_relative_to(repository.root):
            raise Refusal(
                "temporary-folder",
                "TMPDIR is inside the project, where probes would find the original's "
                "dependencies; set it to a folder outside.",
            )
        terms = _Terms(VERSION, str(self.folder), keep, engine)
        with exclusively(repository):
            self._file = (_leases(repository) / self.folder.name).open("w")
            fcntl.flock(self._file, fcntl.LOCK_EX)
            json.dump(msgspec.to_builtins(terms), self._file)  # msgspec writes only UTF-8 names
            self._file.flush()
        self.folder.mkdir(mode=0o700)
        if short := short_folder(self.folder):
            short.mkdir(mode=0o700)

    def protect(self, commit: str) -> None:
        """Keep `git gc` from pruning a commit that no ref leads to, by a pack that is marked."""
        new = f"{commit}\n^{commit}^\n".encode()
        pack = self._repository.run("pack-objects", "--revs", "--stdout", "--quiet", stdin=new)
        self._repository.run("index-pack", "--stdin", f"--keep={self.folder.name}", stdin=pack)

    def release(self) -> None:
        with self._file:
            _clear(self._repository, Path(self._file.name))


def short_folder(folder: Path) -> Path | None:
    """A lease's second folder, for its probes' TMPDIR. Never on a disk that the user avoided."""
    with suppress(OSError):
        is_usable = os.access(_SHORT, os.W_OK) and _SHORT.stat().st_dev == folder.stat().st_dev
        if is_usable and len(bytes(folder)) > _LONGEST_FOLDER:
            return _SHORT / folder.name
    return None


def clear_leftovers(repository: Repository, notify: Notify) -> int:
    """Clear what killed runs left, and nothing of a run that is alive. Returns their number."""
    cleared = 0
    clear_scratch_folders()
    with exclusively(repository):
        leases = list(_leases(repository).iterdir())
    for path in leases:
        with suppress(BlockingIOError, FileNotFoundError, IsADirectoryError), path.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            try:
                _clear(repository, path)
            except (ValueError, msgspec.ValidationError):
                notify(
                    f"The record {path} of an earlier run was damaged, and has been removed. "
                    f"If that run left a temporary folder, it is named {path.name}."
                )
                path.unlink()
            cleared += 1
    if cleared:
        notify(f"Cleared what {counted(cleared, 'killed run')} had left.")
    return cleared


def remove_worktrees(repository: Repository, folder: Path) -> None:
    """Delete a folder and git's record of the worktrees in it.

    `git worktree prune` would also drop the user's own worktrees on a disk that is not mounted.
    """
    records = repository.common_dir / "worktrees"
    trash = repository.common_dir / "diffbisect-trash"
    with exclusively(repository):
        remove(trash)
        for pointer in records.glob("*/gitdir"):
            place = (pointer.parent / pointer.read_text(errors="surrogateescape")).resolve()
            if place.is_relative_to(folder):
                # In one step: a record that a kill left half deleted could not be told for ours.
                remove(pointer.parent.rename(trash))
        with suppress(OSError):
            records.rmdir()
    remove(folder)


@contextmanager
def exclusively(repository: Repository) -> Iterator[None]:
    """git trips over a worktree that another git is halfway through adding or removing."""
    _leases(repository).mkdir(parents=True, exist_ok=True)
    with (_leases(repository).parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _leases(repository: Repository) -> Path:
    return repository.common_dir / "diffbisect" / "leases"


def _clear(repository: Repository, lease: Path) -> None:
    # An empty one is from a run that was killed before it had made anything.
    if content := lease.read_bytes():
        stored = json.loads(content)
        if msgspec.convert(stored, _Format).version > VERSION:
            return
        terms = msgspec.convert(stored, _Terms)
        folder = Path(terms.folder)
        if folder.name == lease.name and folder.name.startswith(_PREFIX):
            end_marked(str(folder))
            if terms.engine in ("docker", "podman"):
                _remove_containers(terms.engine, folder.name)
            if folder.parent != _SHORT:
                with suppress(PermissionError):
                    remove(_SHORT / folder.name)
            if not terms.keep:
                remove_worktrees(repository, folder)
            for mark in repository.common_dir.glob("objects/pack/*.keep"):
                with suppress(FileNotFoundError):
                    if mark.read_bytes().strip() == folder.name.encode():
                        mark.unlink()
    lease.unlink()


def _remove_containers(engine: str, label: str) -> None:
    if shutil.which(engine):
        listing = [engine, "ps", "--all", "--quiet", f"--filter=label={CONTAINER_LABEL}={label}"]
        if names := subprocess.run(listing, capture_output=True, check=False).stdout.split():
            subprocess.run([engine, "kill", *names], capture_output=True, check=False)
            subprocess.run([engine, "rm", "--force", *names], capture_output=True, check=False)
