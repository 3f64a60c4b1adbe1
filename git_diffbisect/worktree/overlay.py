"""Isolation by overlays: the candidate appears at the checkout's own path, and nothing is copied.

The mounts exist only for the command, in a namespace of its own. This process works on the layers.
"""

import filecmp
import os
import stat
import subprocess
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import psutil

from git_diffbisect.ecosystems import environment
from git_diffbisect.ecosystems.environment import Site, Treatment, Usage, is_cache, is_record
from git_diffbisect.errors import RuntimeFault
from git_diffbisect.files import Mode, Overlay
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.worktree import linux
from git_diffbisect.worktree.checkout import Checkout
from git_diffbisect.worktree.disk import (
    copy,
    joined,
    let_clock_tick,
    names_in,
    parents,
    remove,
    status_of,
    walk,
)
from git_diffbisect.worktree.folder_times import FolderTimes
from git_diffbisect.worktree.ignored import IgnoredFiles, can_be_harmed, destination
from git_diffbisect.worktree.isolation import TRASH, is_state, to_undo
from git_diffbisect.worktree.job import Project
from git_diffbisect.worktree.layers import Layers
from git_diffbisect.worktree.process import Launch
from git_diffbisect.worktree.submodules import checked_out

_AGENTS = (".ssh", ".gnupg")  # these hold sockets, which an overlay would cut off
_XDG_HOMES = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_MOST_SAVED = 4  # a search comes back only to its latest candidates


@dataclass(frozen=True)
class Protected:
    """The places outside the checkout that a probe sees, but does not really change."""

    usage: Usage
    barriers: frozenset[Path]  # an overlay cannot lie above one of these
    folders: tuple[Path, ...] = ()
    files: tuple[Path, ...] = ()

    @classmethod
    def find(cls, usage: Usage, ignored: IgnoredFiles, lease_folder: Path) -> Self:
        """Raises OSError, with the reason, if overlays do not work here."""
        linux.require_linux()
        mounts = {Path(mount.mountpoint) for mount in psutil.disk_partitions(all=True)}
        if inner := [mount for mount in mounts if usage.checkout in mount.parents]:
            raise OSError(f"another file system is mounted at {inner[0]}")
        if path := ignored.dated_after(time.time_ns()):  # copies can be given another time
            raise OSError(f"{path} is dated in the future, so a build would never replace it")
        found = cls(usage, frozenset({*mounts, usage.checkout, lease_folder}))
        dotted = (name for name in names_in(usage.home) if name[0] == "." and name not in _AGENTS)
        homes = [usage.home / name for name in dotted]
        homes += [Path(usage.env[name]) for name in _XDG_HOMES if usage.env.get(name)]
        found = found._with(part for home in homes for part in found._split(home.resolve()))
        found = found._with(filter(os.path.isdir, environment.state_folders(usage)))
        found = found.with_links(usage.checkout, ignored.symlinks)
        found._try_out(lease_folder / "trial")
        return found

    def with_links(self, folder: Path, paths: Iterable[str]) -> Self:
        """With what these symlinks lead to. `folder` holds them in the checkout's place."""
        checkout = self.usage.checkout
        places = (destination(checkout, path, os.readlink(folder / path)) for path in paths)
        return self._with(filter(None, places))

    def _with(self, places: Iterable[Path]) -> Self:
        folders, files = list(self.folders), list(self.files)
        for place in sorted({place.resolve() for place in places}):
            is_covered = any(map(place.is_relative_to, (self.usage.checkout, *folders, *files)))
            if not is_covered and can_be_harmed(place) and not self._is_barred(place):
                (folders if place.is_dir() else files).append(place)
        outermost = (f for f in folders if not any(other in f.parents for other in folders))
        return replace(self, folders=tuple(outermost), files=tuple(files))

    def _is_barred(self, folder: Path) -> bool:
        return any(str(barrier).startswith(os.path.join(folder, "")) for barrier in self.barriers)

    def _split(self, folder: Path) -> Iterator[Path]:
        """The folder, or as much of it as can have overlays."""
        if self._is_barred(folder):
            parts = (folder / name for name in names_in(folder))
            for part in parts:
                if part not in self.barriers and not part.is_symlink():
                    yield from self._split(part)
        elif folder.is_dir():
            yield folder

    def _try_out(self, folder: Path) -> None:
        targets = (*self.folders, self.usage.checkout)
        mounts = [Layers(place, folder / str(n)).mount(folder) for n, place in enumerate(targets)]
        linux.make_whiteout(folder / "whiteout")
        command = [
            *linux.with_mounts(mounts, folder, self.usage.checkout, {}),
            "/bin/sh",
            "-c",
            ":",
        ]
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
        remove(folder)
        if done.returncode:
            raise OSError(done.stderr.decode(errors="replace").strip().partition("\n")[0])


class OverlayIsolation:
    def __init__(
        self, project: Project, ignored: IgnoredFiles, protected: Protected, home: Path
    ) -> None:
        source = project.repository
        self._ignored, self._home = ignored, home
        self.root = home / "tree"
        home.mkdir(parents=True, exist_ok=True)
        began = let_clock_tick(home / "clock")
        self.checkout = Checkout(source, project.commit, self.root, home / "git")
        self._folder_times = FolderTimes(self.checkout, protected.usage, ignored.topmost, began)
        self._shown = {*ignored.topmost, *_object_stores(source, source.root)}
        self._layers = Layers(source.root, home / "layers/checkout", self.root)
        self._outdated: set[str] = set()
        self._times, self._unlike_users = self._take_users_times(source)
        self._newer: set[str] = set()  # the files whose time may no longer be in `_times`
        self._saved: list[str] = []
        self._shows_saved = False
        own = home / "own"
        own.mkdir()
        self._others = {own: Layers(own, home / "layers/own")}
        self._protected = protected
        self._file_copies: dict[Path, Path] = {}
        self._protect(self.checkout.files)
        for path in ignored.linked:
            (link := self._layers.added / path).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(home / "checkout" / path)
        self._hide()
        replaced = ignored.treated(Treatment.REPLACED)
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
        return self._layers, *self._others.values()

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
        for other in self._others.values():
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
        trash = self._home / TRASH
        mounts = [layers.mount(trash) for layers in self._others.values()]
        mounts += [linux.Mount.bind(ours, theirs) for theirs, ours in self._file_copies.items()]
        if self._ignored.linked:  # before the overlay hides it
            (self._home / "checkout").mkdir(exist_ok=True)
            mounts.append(linux.Mount.bind(self._layers.target, self._home / "checkout"))
        mounts.append(self._layers.mount(trash))
        folder = self._home / "layers"
        prefix = linux.with_mounts(mounts, folder, launch.folder, launch.env)
        return replace(launch, command=[*prefix, *launch.command], folder=folder)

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

    def _hide(self) -> None:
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
        hidden = entries - shown - leading - checkout.files.keys()
        without = (p for p in self._ignored.recipe.without if os.path.lexists(layers.target / p))
        layers.mask.hide_just({*hidden, *without})
        is_shown = cache(layers.has_at_start)  # hiding a file would make its folder appear
        layers.outdated.hide_just([p for p in self._outdated if is_shown(os.path.dirname(p))])

    def _protect(self, paths: Iterable[str]) -> None:
        """Have overlays on all that is protected, with what the symlinks among these lead to."""
        shared = self._ignored.recipe.link
        links = (p for p in paths if self.checkout.files.get(p) is Mode.SYMLINK and p not in shared)
        self._protected = self._protected.with_links(self.root, links)
        for folder in set(self._protected.folders) - self._others.keys():
            self._others[folder] = Layers(folder, self._home / f"layers/{len(self._others)}")
        self._others = dict(sorted(self._others.items()))  # each is mounted before those in it
        # A single file cannot have an overlay, but a copy in our own folder has one.
        for file in set(self._protected.files) - self._file_copies.keys():
            self._file_copies[file] = self._home / f"own/file-{len(self._file_copies)}"
            copy(file, self._file_copies[file])

    def _layers_at(self, place: Path) -> tuple[Layers, str] | None:
        """The overlay that shows an absolute path, and the path from its root."""
        real = place.resolve()
        for layers in self._all_layers:
            if real.is_relative_to(layers.target):
                path = os.path.relpath(real, layers.target)
                is_shared = not {path, *parents(path)}.isdisjoint(self._ignored.linked)
                return None if is_shared and layers is self._layers else (layers, path)
        return None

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
