"""List what the checkout has and git does not store, for it to come along to each worktree."""

import hashlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from git_diffbisect.ecosystems.environment import Treatment, is_cache, is_record, treatment_of
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.worktree.disk import is_folder, joined, names_in, parents, status_of, walk
from git_diffbisect.worktree.job import Recipe
from git_diffbisect.worktree.submodules import checked_out

_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", "--directory")


@dataclass
class IgnoredFiles:
    """Ignored paths, empty folders and nested clones. All paths are from the root."""

    root: Path
    recipe: Recipe
    topmost: list[str] = field(default_factory=list)
    # All of them, each folder first. Left out are caches, the insides of folders that are not
    # copied, and what --link and --without name.
    paths: list[str] = field(default_factory=list)
    symlinks: list[str] = field(default_factory=list)
    treatments: dict[str, Treatment] = field(default_factory=dict)  # where it is not COPIED
    linked: list[str] = field(default_factory=list)  # what --link names, if it exists

    @classmethod
    def of(cls, repository: Repository, recipe: Recipe) -> Self:
        found = cls(repository.root, recipe, list(topmost_paths(repository)))
        found._check_named()
        for path in found.topmost:
            place = repository.root / path
            # An environment that lies elsewhere is often linked into the checkout.
            is_replaced = treatment_of(names_in(place)) is Treatment.REPLACED
            found._visit(path, is_replaced or is_folder(place), place.is_symlink())
        return found

    def treated(self, treatment: Treatment) -> list[str]:
        return [path for path, given in self.treatments.items() if given is treatment]

    def fingerprint(self) -> str:
        """It tells whether files have come or gone. `changed_since` tells of their content."""
        names = (path for path in (*self.paths, *self.treatments) if not is_record(path))
        return hashlib.sha256(os.fsencode("\0".join(sorted(names)))).hexdigest()

    def changed_since(self, time_ns: int) -> str | None:
        """One of the files that have been written since then, if there is one."""
        uncopied = (f for f, given in self.treatments.items() if given is not Treatment.OPTIONAL)
        for path in (*self.paths, *(path for f in uncopied for path in walk(self.root, f))):
            if _has_changed(f"{self.root}/{path}", time_ns) and not (
                is_cache(path) or is_record(path)
            ):
                return path
        return None

    def dated_after(self, time_ns: int) -> str | None:
        """One of the files whose time of modification is later, although it was set before."""
        for path in self.paths:
            status = status_of(f"{self.root}/{path}")
            if status and status.st_mtime_ns > max(time_ns, status.st_ctime_ns):
                return path
        return None

    def _check_named(self) -> None:
        for option, paths in (("--link", self.recipe.link), ("--without", self.recipe.without)):
            for path in paths:
                place = self.root / path
                is_ignored = not {path, *parents(path)}.isdisjoint(self.topmost)
                is_outside = place.is_symlink() or path.partition("/")[0] == ".."
                if os.path.lexists(place) and not (
                    is_ignored or (is_outside and option == "--link")
                ):
                    raise Refusal(
                        "usage",
                        f"{option} takes only ignored paths, and git does not ignore {path}.",
                    )

    def _visit(self, path: str, is_dir: bool, is_symlink: bool) -> None:
        if path in self.recipe.without or (is_dir and is_cache(path)):
            return
        if path in self.recipe.link:
            self.linked.append(path)
            return
        entries = {}
        if is_dir:
            try:
                entries = {entry.name: entry for entry in os.scandir(f"{self.root}/{path}")}
            except OSError:  # gone, or as unreadable to the test as it is to us
                return
            if (treatment := treatment_of(entries)) is not Treatment.COPIED:
                self.treatments[path] = treatment
                if treatment is not Treatment.OPTIONAL:
                    return
        elif is_symlink:
            self.symlinks.append(path)
        elif path.endswith("/.git"):  # such a file would lead git to the user's own repository
            return
        self.paths.append(path)
        for name, entry in entries.items():
            self._visit(f"{path}/{name}", entry.is_dir(follow_symlinks=False), entry.is_symlink())


def _has_changed(file: str, time_ns: int) -> bool:
    status = status_of(file)
    if not status or status.st_ctime_ns <= time_ns or stat.S_ISDIR(status.st_mode):
        return False
    # A new hard link elsewhere moves the ctime too, but neither the file's mtime nor its folder's.
    folder = status_of(os.path.dirname(file)) or status
    return status.st_nlink == 1 or max(status.st_mtime_ns, folder.st_mtime_ns) > time_ns


def topmost_paths(repository: Repository) -> Iterator[str]:
    ignored = {path.rstrip("/") for path in split_nul(repository.run(*_UNTRACKED, "--ignored"))}
    folders = (path[:-1] for path in split_nul(repository.run(*_UNTRACKED)) if path[-1] == "/")
    paths = ignored | {
        path for folder in folders for path in _unstored(repository, folder, ignored)
    }
    yield from (path for path in sorted(paths) if paths.isdisjoint(parents(path)))
    for folder, submodule in checked_out(repository):
        yield from (f"{folder}/{path}" for path in topmost_paths(submodule))


def _unstored(repository: Repository, folder: str, ignored: set[str]) -> Iterator[str]:
    """The empty folders and the clones in an untracked folder."""
    if folder in ignored:
        return
    names = names_in(repository.root / folder)
    has_commit = (f"--git-dir={folder}/.git", "rev-parse", "--verify", "HEAD")
    if not names or (".git" in names and repository.succeeds(*has_commit)):
        yield folder
        return
    for path in (joined(folder, name) for name in names if name != ".git"):
        if is_folder(repository.root / path):
            yield from _unstored(repository, path, ignored)


def destination(folder: Path, path: str, target: str) -> Path | None:
    """Where a symlink at this path in a folder leads. None if it stays inside by a relative way."""
    way = os.path.normpath(os.path.join(os.path.dirname(path), target))
    if not os.path.isabs(way) and way.partition("/")[0] != "..":
        return None
    return Path(os.path.realpath(os.path.join(folder, os.path.dirname(path), target)))


def can_be_harmed(place: Path) -> bool:
    """Whether a probe could change a file or folder, or make one there. Devices do not count."""
    if place.parts[1:2] in (("dev",), ("proc",), ("sys",)) and "shm" not in place.parts:
        return False
    nearest = next(filter(os.path.exists, (place, *place.parents)))
    return (nearest.is_file() or nearest.is_dir()) and os.access(nearest, os.W_OK)
