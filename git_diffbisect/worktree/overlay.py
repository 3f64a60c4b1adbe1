"""Isolation by overlays: the candidate appears at the checkout's own path, and nothing is copied.

The mounts exist only for the command, in a namespace of its own. This process works on the layers.
"""

import filecmp
import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from git_diffbisect.ecosystems import environment
from git_diffbisect.ecosystems.environment import Site, Treatment, is_cache, is_record
from git_diffbisect.errors import RuntimeFault
from git_diffbisect.files import Mode, Overlay
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.worktree import linux
from git_diffbisect.worktree.checkout import Checkout
from git_diffbisect.worktree.disk import joined, let_clock_tick, names_in, parents, status_of, walk
from git_diffbisect.worktree.folder_times import FolderTimes
from git_diffbisect.worktree.ignored import IgnoredFiles, destination
from git_diffbisect.worktree.isolation import TRASH, is_state, to_undo
from git_diffbisect.worktree.job import Project
from git_diffbisect.worktree.layers import Layers
from git_diffbisect.worktree.process import Launch
from git_diffbisect.worktree.submodules import checked_out
from git_diffbisect.worktree.surroundings import Protected, Surroundings

_MOST_SAVED = 4  # a search comes back only to its latest candidates


class OverlayIsolation:
    def __init__(
        self, project: Project, ignored: IgnoredFiles, protected: Protected, home: Path
    ) -> None:
        source = project.repository
        self._ignored, self._home = ignored, home
        self.root = home / "tree"
        home.mkdir(parents=True, exist_ok=True)
        began = let_clock_tick(home / "clock")
        self.checkout = Checkout(project, self.root, home / "git")
        self._folder_times = FolderTimes(self.checkout, protected.usage, ignored.topmost, began)
        self._shown = {*ignored.topmost, *_object_stores(source, source.root)}
        self._layers = Layers(source.root, home / "layers/checkout", self.root)
        self._outdated: set[str] = set()
        self._times, self._unlike_users = self._take_users_times(source)
        self._newer: set[str] = set()  # the files whose time may no longer be in `_times`
        self._saved: list[str] = []
        self._shows_saved = False
        self._around = Surroundings(protected, home)
        self._hidden: set[str] = set()
        self._protect(self.checkout.files)
        for path in ignored.linked:
            (link := self._layers.added / path).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(home / "checkout" / path)
        self._hide()
        replaced = ignored.treated(Treatment.REPLACED)
        own = self._around.own
        self.site = Site(
            protected.usage, source.root, own, ignored.paths, replaced, self._is_private, self._add
        )
        self._refresh = environment.refresher(self, ignored.paths)
        self._return_to_users_build()
        self._hide()
        self._folder_times.restore(self.root)

    @property
    def files(self) -> Collection[str]:
        return self.checkout.files

    def touch(self, paths: Collection[str]) -> None:
        self.checkout.set_times(dict.fromkeys(paths))
        self._newer.update(paths)

    def discard(self, pattern: str, is_stale: Callable[[str], bool] = bool) -> None:
        for path in filter(is_stale, self._layers.matching(pattern) - self.checkout.files.keys()):
            self._layers.undo(path)
            self._outdated.add(path)

    def keep_as_start(self) -> None:
        for path in list(self._layers.changed()):
            if self.checkout.ever_held(path):
                self._layers.undo(path)
        for layers in self._all_layers:
            layers.keep_as_start()

    def save(self, name: str) -> None:
        for layers in self._all_layers:
            layers.save(name, list(self._state_in(layers)))
            for oldest in self._saved[: 1 - _MOST_SAVED]:
                layers.forget(oldest, self._home / TRASH)
        self._saved, self._shows_saved = [*self._saved[1 - _MOST_SAVED :], name], True

    def restore(self, name: str) -> bool:
        self._show(name if name in self._saved else None)
        return self._shows_saved

    def _show(self, name: str | None) -> None:
        self._shows_saved = name is not None
        for layers in self._all_layers:
            layers.show(name)

    @property
    def _all_layers(self) -> tuple[Layers, ...]:
        return self._layers, *self._around.layers.values()

    def lay(self, overlay: Overlay, *, clean: bool) -> None:
        checkout, layers = self.checkout, self._layers
        if clean:
            self._show(None)
        damaged = set(filter(checkout.ever_held, layers.changed()))
        began = let_clock_tick(self._home / "clock")
        replaced = checkout.lay(overlay)
        self._folder_times.note(replaced, began)
        self._newer |= replaced
        self._protect(replaced)
        self._hide()
        changed = list(layers.changed())
        for path in list(
            to_undo(changed, layers.upper, checkout, layers.has_at_start, clean=clean)
        ):
            layers.undo(path)
        for other in self._around.layers.values():
            for path in list(other.changed()):
                whole = f"{other.target}/{path}"
                if is_record(whole) or (clean and not is_cache(whole)):
                    other.undo(path)
        self.touch(damaged & checkout.files.keys())  # the probe may have built from its own version
        self._refresh(replaced | damaged)
        if clean:
            self._return_to_users_build()
        self._hide()
        for root in (self.root, layers.upper):
            self._folder_times.restore(root)

    def _return_to_users_build(self) -> None:
        """The build output is the user's again, so only what differs from it may look new."""
        differences = self.checkout.differences
        unchanged = (self._newer - differences) & self.checkout.files.keys()
        self.checkout.set_times({path: self._times[path] for path in unchanged})
        self._newer -= unchanged
        # The user may have built since these were written.
        self.touch((differences | self._unlike_users) & self.checkout.files.keys())
        self._outdated.clear()
        self._refresh(differences | self._unlike_users)

    def confined(self, launch: Launch) -> Launch:
        real = self._home / "checkout"  # what --link shares is reached there
        real.mkdir(exist_ok=True)
        binds = [linux.Mount.bind(self._layers.target, real)] if self._ignored.linked else []
        return self._around.confined(launch, self._layers, self._home / TRASH, *binds)

    def intruder(self) -> str | None:
        root = self._layers.target
        new = (path for path in self._unwanted() - self._hidden if is_state(path))
        names = {path + "/" * (root / path).is_dir() for path in new}
        return min(names - set(self.checkout.ignored_among(names)), default=None) if names else None

    def discarded(self) -> Path | None:
        return self._around.discarded()

    def check_launch(self, output: bytes) -> None:
        if not linux.were_mounted(self._home / "layers"):
            raise RuntimeFault(
                "overlay-failed",
                "A probe's overlays could not be mounted, which says nothing of the test; add "
                "--isolation copy --resume to go on.",
                output.decode(errors="replace"),
            )

    def written(self, since_ns: int) -> Mapping[Path, str]:
        upper = self._layers.upper
        statuses = ((path, os.lstat(upper / path)) for path in walk(upper, ""))
        files = ((path, status) for path, status in statuses if stat.S_ISREG(status.st_mode))
        return {upper / path: path for path, status in files if status.st_mtime_ns >= since_ns}

    def has_state(self) -> bool:
        return self._shows_saved or any(any(self._state_in(each)) for each in self._all_layers)

    def _state_in(self, layers: Layers) -> Iterator[str]:
        if layers is self._layers:
            return (p for p in layers.changed() if not self.checkout.ever_held(p) and is_state(p))
        return (path for path in layers.changed() if is_state(f"{layers.target}/{path}"))

    def _take_users_times(self, source: Repository) -> tuple[dict[str, int], set[str]]:
        """Give each file the time of the user's, if that is the same, so their builds hold.

        Returns the time of every file, and the paths at which the user has something else.
        """
        same, others = {}, {}
        for path in self.checkout.files:
            ours, theirs = f"{self.root}/{path}", f"{source.root}/{path}"
            if (status := status_of(theirs)) and _is_same(ours, theirs, status):
                same[path] = status.st_mtime_ns
            else:
                others[path] = os.lstat(ours).st_mtime_ns
        self.checkout.set_times(same)
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        unlike = {*split_nul(source.run(*listing)), *others} - same.keys()
        return same | others, {path for path in unlike if os.path.lexists(source.root / path)}

    def _unwanted(self) -> set[str]:
        """Of the user's own files, only the ignored ones may show. They may add others any time."""
        checkout, layers = self.checkout, self._layers
        # A cache must not keep a folder alive that the candidate lacks.
        shown = {
            path
            for path in self._shown
            if not is_cache(path) or os.path.dirname(path) in checkout.folders or "/" not in path
        }
        leading = {"", *(folder for path in shown for folder in parents(path))}
        entries = {joined(f, name) for f in leading for name in names_in(layers.target / f)}
        return entries - shown - leading - checkout.files.keys()

    def _hide(self) -> None:
        layers, self._hidden = self._layers, self._unwanted()
        without = (p for p in self._ignored.recipe.without if os.path.lexists(layers.target / p))
        layers.mask.hide_just({*self._hidden, *without})
        is_shown = cache(layers.has_at_start)  # hiding a file would make its folder appear
        layers.outdated.hide_just([p for p in self._outdated if is_shown(os.path.dirname(p))])

    def _protect(self, paths: Iterable[str]) -> None:
        """Protect what the symlinks among these lead to."""
        for path in (p for p in paths if self.checkout.files.get(p) is Mode.SYMLINK):
            if place := destination(self._layers.target, path, os.readlink(self.root / path)):
                self._around.protect(place)

    def _layers_at(self, place: Path) -> tuple[Layers, str] | None:
        """The overlay that shows an absolute path, and the path from its root."""
        real = place.resolve()
        if real.is_relative_to(self._layers.target):
            path = os.path.relpath(real, self._layers.target)
            is_shared = not {path, *parents(path)}.isdisjoint(self._ignored.linked)
            return None if is_shared else (self._layers, path)
        layers = self._around.layers_at(real)
        return (layers, os.path.relpath(real, layers.target)) if layers else None

    def _is_private(self, place: Path) -> bool:
        return self._layers_at(place) is not None

    def _add(self, place: Path, text: str) -> None:
        if found := self._layers_at(place):
            layers, path = found
            if layers.has_at_start(os.path.dirname(path)):
                (layers.added / path).parent.mkdir(parents=True, exist_ok=True)
                (layers.added / path).write_text(text)


def _is_same(ours: str, theirs: str, status: os.stat_result) -> bool:
    if not stat.S_ISREG(status.st_mode) or os.path.islink(ours):
        return all(map(os.path.islink, (ours, theirs))) and os.readlink(ours) == os.readlink(theirs)
    return os.access(theirs, os.R_OK) and filecmp.cmp(ours, theirs, shallow=False)


def _object_stores(repository: Repository, root: Path) -> Iterator[str]:
    """The folders in the checkout from which private repositories borrow."""
    for name in ("objects", "lfs", "modules"):
        if (store := repository.common_dir / name).is_relative_to(root):
            yield str(store.relative_to(root))
    for _, submodule in checked_out(repository):
        if not submodule.common_dir.is_relative_to(repository.git_dir):
            yield from _object_stores(submodule, root)
