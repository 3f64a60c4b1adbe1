"""Decide which of the user's ignored files come along, and how."""

import os
import stat
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.text import byte_size, counted
from git_diffbisect.worktree.disk import parents
from git_diffbisect.worktree.job import Notify, Recipe
from git_diffbisect.worktree.submodules import checked_out

# A build folder that holds one of these would compile the original sources, into itself.
_TIED_TO_ITS_PLACE = {"CMakeCache.txt", "meson-private"}
_CACHE_TAG = "CACHEDIR.TAG"
_MAX_NAMED = 4


@dataclass
class Belongings:
    """Paths are from the root, each folder before what it holds."""

    copied: dict[str, os.stat_result] = field(default_factory=dict)
    linked: list[str] = field(default_factory=list)
    venvs: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # not at the user's wish
    sizes: Counter[str] = field(default_factory=Counter)  # bytes, by the path that git lists


def ignored_paths(repository: Repository) -> Iterator[str]:
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    paths = {path.rstrip("/") for path in split_nul(repository.run(*listing))}
    for path in sorted(paths):
        if paths.isdisjoint(parents(path)) and os.path.basename(path) != "__pycache__":
            yield path
    for folder, submodule in checked_out(repository):
        yield from (f"{folder}/{path}" for path in ignored_paths(submodule))


def take_stock(repository: Repository, recipe: Recipe, notify: Notify) -> Belongings:
    paths = list(ignored_paths(repository))
    _check_named(repository, recipe, paths)
    found = _Stocktaking(repository, recipe, with_caches=True).of(paths)
    if found.sizes.total() > recipe.max_copy:
        found = _Stocktaking(repository, recipe, with_caches=False).of(paths)
    largest = [path for path, size in found.sizes.most_common() if size]
    if found.sizes.total() > recipe.max_copy:
        raise Refusal(
            "too-much-to-copy",
            f"The ignored files come to more than {byte_size(recipe.max_copy)}, most of it in "
            f"{largest[0]}. Leave a path out with --without PATH, share one that the test only "
            "reads with --link PATH, or raise --max-copy.",
        )
    if largest:
        notify(f"Copying ignored files ({byte_size(found.sizes.total())}): {_named(largest)}")
    if found.left_out:
        notify(f"Not copying build output that probes must make anew: {_named(found.left_out)}")
    return found


def _check_named(repository: Repository, recipe: Recipe, ignored: list[str]) -> None:
    for option, paths in (("--link", recipe.link), ("--without", recipe.without)):
        for path in paths:
            is_ignored = not {path, *parents(path)}.isdisjoint(ignored)
            is_idle_cache = os.path.basename(path) == "__pycache__"
            if os.path.lexists(repository.root / path) and not (is_ignored or is_idle_cache):
                raise Refusal(
                    "usage", f"{option} takes only ignored paths, and git does not ignore {path}."
                )


def _named(paths: list[str]) -> str:
    more = len(paths) - _MAX_NAMED
    return ", ".join(paths[:_MAX_NAMED]) + (f" and {counted(more, 'other')}" if more > 0 else "")


@dataclass
class _Stocktaking:
    repository: Repository
    recipe: Recipe
    with_caches: bool
    found: Belongings = field(default_factory=Belongings)
    total: int = 0

    def of(self, paths: list[str]) -> Belongings:
        for path in paths:
            before = self.total
            self._visit(path)
            self.found.sizes[path] = self.total - before
        return self.found

    def _visit(self, path: str) -> None:
        if path in self.recipe.without or self.total > self.recipe.max_copy:
            return
        if path in self.recipe.link:
            self.found.linked.append(path)
            return
        place = f"{self.repository.root}/{path}"
        try:
            status = os.lstat(place)
            names = os.listdir(place) if stat.S_ISDIR(status.st_mode) else []
        except OSError:  # gone, or as unreadable to the test as it is to us
            return
        if not stat.S_ISREG(status.st_mode) and os.path.isfile(f"{place}/pyvenv.cfg"):
            self.found.venvs.append(path)
        elif _TIED_TO_ITS_PLACE & set(names) or (_CACHE_TAG in names and not self.with_caches):
            self.found.left_out.append(path)
        elif stat.S_ISDIR(status.st_mode) or stat.S_ISLNK(status.st_mode):
            self.found.copied[path] = status
            for name in names:
                self._visit(f"{path}/{name}")
        # A `.git` file would lead git back to the user's own repository.
        elif stat.S_ISREG(status.st_mode) and not path.endswith("/.git"):
            self.found.copied[path] = status
            self.total += status.st_size
