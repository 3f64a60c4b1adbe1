"""Freeze any folder, in git or not, as a commit in a private repository. It is only read."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from git_diffbisect.cache import cache_folder
from git_diffbisect.ecosystems.packages import cache_folders, installed_folders, without_installed
from git_diffbisect.errors import Refusal
from git_diffbisect.files import File
from git_diffbisect.git import GitError, Repository, git, ignore_pattern, join_nul, split_nul
from git_diffbisect.git.scratch import scratch_index
from git_diffbisect.reduce.payload import file_at, fingerprint_of
from git_diffbisect.text import byte_size
from git_diffbisect.worktree.disk import remove
from git_diffbisect.worktree.job import Notify, Project
from git_diffbisect.worktree.lease import clear_leftovers

MAX_FILES = 100_000
MAX_BYTES = 512 * 2**20

# Never exported, whatever the project's own rules say: secrets, dependencies and caches.
NEVER_EXPORTED = (
    ".env",
    ".env.*",
    "!.env.example",
    ".hg",
    ".svn",
    *installed_folders(),
    *cache_folders(),
)
_AS_ON_DISK = "* -text -filter -ident -working-tree-encoding\n"
_LISTED = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")


@dataclass(frozen=True)
class FrozenFolder:
    project: Project
    tree: str
    files: dict[str, File]
    ignored: list[str]


@contextmanager
def private_repository(folder: Path, notify: Notify) -> Iterator[Repository]:
    """A repository for the folder, in the cache, where the next run can clear up after a kill."""
    home = cache_folder("reduce", folder)
    home.mkdir(parents=True, exist_ok=True)
    for number in count():
        with (home / f"lock-{number}").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            git_dir = home / f"git-{number}"
            clear_leftovers(Repository(folder, git_dir, git_dir, git_dir / "index"), notify)
            for name in ("index", "info", "objects"):
                remove(git_dir / name)
            repository = Repository.create(folder, git_dir)
            (git_dir / "info/attributes").write_text(_AS_ON_DISK)
            try:
                yield repository
            finally:
                if not (git_dir / "worktrees").exists():  # else some were kept on request
                    remove(git_dir)
            return


def freeze_folder(repository: Repository, ignore: Sequence[str]) -> FrozenFolder:
    paths = _not_matching(repository, _listed(repository), (*NEVER_EXPORTED, *ignore))
    return _freeze(repository, _read(repository.root, paths))


def freeze_payload(
    repository: Repository, fingerprint: str, borrowed: Sequence[str]
) -> FrozenFolder:
    """Ignored files that were put back since the export, such as packages, serve again."""
    everything = split_nul(repository.run("ls-files", "-z", "--others"))
    patterns = [os.fsdecode(ignore_pattern(path)).removesuffix("\n") for path in borrowed]
    for paths in (_not_matching(repository, everything, (*NEVER_EXPORTED, *patterns)), everything):
        files = _read(repository.root, paths)
        if fingerprint_of(files) == fingerprint:
            return _freeze(repository, files)
    raise Refusal(
        "payload-mismatch",
        f"{repository.root} does not match the report's fingerprint, so it was changed or is "
        "another report's payload; get a new copy.",
    )


def _read(root: Path, paths: list[str]) -> dict[str, File]:
    _refuse_beyond_limits(root, paths)
    return {path: file for path in paths if (file := file_at(root / path))}


def _freeze(repository: Repository, files: dict[str, File]) -> FrozenFolder:
    listing = join_nul(files)
    repository.run("update-index", "--add", "-z", "--stdin", stdin=listing)
    others = repository.run("ls-files", "-z", "--others", "--directory")
    ignored = [path.rstrip("/") for path in split_nul(others)]
    (repository.git_dir / "info/exclude").write_bytes(b"".join(map(ignore_pattern, ignored)))
    indexed = set(split_nul(repository.run("ls-files", "-z")))  # git refuses some names
    files = {path: file for path, file in files.items() if path in indexed}
    tree = repository.text("write-tree")
    return FrozenFolder(
        Project(repository, repository.commit(tree, message="Source")), tree, files, ignored
    )


def _listed(repository: Repository) -> list[str]:
    """A folder in a repository goes by that one's rules, unless those ignore all of it."""
    root = repository.root
    paths = _as_git_lists(root) or split_nul(repository.run(*_LISTED))
    return sorted(set(_files_among(root, paths)))


def _as_git_lists(folder: Path) -> list[str]:
    try:
        return split_nul(git(*_LISTED, cwd=folder))
    except GitError:
        return []


def _files_among(root: Path, paths: list[str]) -> Iterator[str]:
    """git names a submodule or a nested repository, and not the files in it."""
    for path in (path.rstrip("/") for path in without_installed(paths)):
        place = root / path
        if place.is_symlink() or place.is_file():
            yield path
        elif (place / ".git").exists():
            yield from (f"{path}/{inner}" for inner in _files_among(place, _as_git_lists(place)))


def _refuse_beyond_limits(root: Path, paths: list[str]) -> None:
    if len(paths) > MAX_FILES or sum(os.lstat(root / path).st_size for path in paths) > MAX_BYTES:
        raise Refusal(
            "source-too-large",
            f"{root} holds more than {MAX_FILES:,} files or {byte_size(MAX_BYTES)}; name a "
            "smaller folder, or leave build output and data out with --ignore.",
        )


def _not_matching(repository: Repository, paths: list[str], patterns: Sequence[str]) -> list[str]:
    """git does the matching, on an index that has the names and none of the content."""
    empty = repository.text("hash-object", "-w", "--stdin")
    records = os.fsencode("".join(f"100644 {empty}\t{path}\0" for path in paths))
    excludes = [f"--exclude={pattern}" for pattern in patterns]
    with scratch_index() as env:
        repository.run("update-index", "-z", "--index-info", stdin=records, env=env)
        matching = repository.run("ls-files", "-z", "--cached", "--ignored", *excludes, env=env)
    return sorted(set(paths).difference(split_nul(matching)))
