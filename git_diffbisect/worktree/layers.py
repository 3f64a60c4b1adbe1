"""One folder as a probe sees it: the user's files, under layers that catch every write."""

import os
import shutil
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from git_diffbisect.ecosystems.environment import holds_caches, is_cache, is_record
from git_diffbisect.worktree import linux
from git_diffbisect.worktree.disk import (
    is_reached_directly,
    joined,
    names_in,
    parents,
    remove,
    set_aside,
    status_of,
)


class Layers:
    """An overlay on `target`. From the top down, its layers are:

    | upper     | what probes wrote                                        |
    | candidate | the candidate's own files, if the target is the checkout |
    | outdated  | hides build output that the candidate must not use       |
    | saved     | what was saved since the last clean state, or restored   |
    | start     | what --setup wrote                                       |
    | added     | files of ours                                            |
    | mask      | hides those of the user's files that a probe must lack   |
    | user      | the target itself, or a `source` that stands for it      |

    All are named relative to the folder above `folder`, since a mount's options cannot hold every
    path. So `candidate`, `saved` and `user` are symlinks.
    """

    _LOWER = ("candidate", "outdated", "saved", "start", "added", "mask", "user")

    def __init__(
        self, target: Path, folder: Path, candidate: Path | None = None, source: Path | None = None
    ) -> None:
        self.target, self._folder, self._is_checkout = target, folder, bool(candidate)
        self.upper, self.added = folder / "upper", folder / "added"
        self.mask, self.outdated = Whiteouts(folder / "mask"), Whiteouts(folder / "outdated")
        folder.mkdir(parents=True)
        (folder / "user").symlink_to(source or target)
        if candidate:
            (folder / "candidate").symlink_to(candidate)
        self._mode = stat.S_IMODE(target.stat().st_mode) | stat.S_IRWXU
        self.upper.mkdir()
        self._shown: Sequence[str] = ()  # the topmost paths in `saved`
        self._saved: dict[str, Sequence[str]] = {}

    def mount(self, trash: Path) -> linux.Mount:
        work, name = self._folder / "work", self._folder.name
        set_aside(work, trash)  # an overlay that is volatile refuses one that has been used
        work.mkdir()
        self.upper.chmod(self._mode)
        lower = [f"{name}/{layer.name}" for layer in self._lower()]
        return linux.Mount.overlay(lower, f"{name}/upper", f"{name}/work", self.target)

    def keep_as_start(self) -> None:
        self.upper.rename(self._folder / "start")
        self.upper.mkdir()

    def save(self, name: str, paths: Sequence[str]) -> None:
        """Move these changed paths to a layer of their own, which no probe can write."""
        layer = self._folder / f"saved-{name}"
        layer.mkdir()
        for path in paths:
            for folder in reversed(list(parents(path))):
                (layer / folder).mkdir(exist_ok=True)
                shutil.copymode(self.upper / folder, layer / folder)
            (self.upper / path).rename(layer / path)
        self._saved[name] = paths
        self.show(name)

    def show(self, name: str | None) -> None:
        """Have this as the saved layer, or none. What probes wrote into either one is undone."""
        before, self._shown = self._shown, self._saved.get(name or "", ())
        for path in (*before, *self._shown):
            self.undo(path)
        remove(self._folder / "saved")
        if self._shown:
            (self._folder / "saved").symlink_to(f"saved-{name}")

    def forget(self, name: str, trash: Path) -> None:
        if self._saved.pop(name, None) is not None:
            set_aside(self._folder / f"saved-{name}", trash)

    def has_at_start(self, path: str) -> bool:
        """Whether a probe would find this path, were nothing outdated and nothing written."""
        places = [str(layer) for layer in self._lower() if layer.name != "outdated"]
        for name in path.split("/"):
            places = _merged(places, name)
        return bool(places)

    def matching(self, pattern: str) -> set[str]:
        """The paths that match a glob in any layer."""
        layers = (self.upper, self._folder / "saved", self._folder / "start", self.target)
        return {str(path.relative_to(layer)) for layer in layers for path in layer.glob(pattern)}

    def changed(self) -> Iterator[str]:
        """The topmost paths that probes have made, written or deleted."""
        self.upper.chmod(self._mode)
        return self._changed("", [str(layer) for layer in self._lower()])

    def _changed(self, folder: str, lower: Sequence[str]) -> Iterator[str]:
        for name in names_in(self.upper / folder):
            path = joined(folder, name)
            place, below = f"{self.upper}/{path}", _merged(lower, name)
            mode = os.lstat(place).st_mode
            # A folder is copied up, as it is, when anything below it is written.
            is_copy = stat.S_ISDIR(mode) and below and os.lstat(below[0]).st_mode == mode
            whole = f"{self.target}/{path}"
            is_plain = name != ".git" and not (is_cache(whole) or is_record(whole))
            # Outside the checkout, a cache lasts even if a probe had to make the folder for it.
            is_new = stat.S_ISDIR(mode) and not below and not self._is_checkout
            is_open = holds_caches(name) if is_new else is_copy and not linux.is_opaque(place)
            if is_open and is_plain:
                yield from self._changed(path, below)
            else:
                yield path

    def undo(self, path: str) -> None:
        if is_reached_directly(self.upper, path):
            try:
                remove(self.upper / path)
            except PermissionError:  # its folder is read-only
                self.undo(os.path.dirname(path))

    def _lower(self) -> list[Path]:
        return [layer for name in self._LOWER if (layer := self._folder / name).exists()]


def _merged(folders: Sequence[str], name: str) -> list[str]:
    """The entries that make up what an overlay of these folders shows under this name."""
    found: list[str] = []
    for place in (f"{folder}/{name}" for folder in folders):
        if status := status_of(place):
            if not stat.S_ISDIR(status.st_mode):
                return found or ([] if linux.is_whiteout(status) else [place])
            found.append(place)
            if linux.is_opaque(place):
                break
    return found


class Whiteouts:
    """A layer that only hides paths of the layers below it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: set[str] = set()

    def hide_just(self, paths: Collection[str]) -> None:
        wanted = set(paths)
        wanted = {path for path in wanted if wanted.isdisjoint(parents(path))}
        for path in self._paths - wanted:
            (self._folder / path).unlink()
            with suppress(OSError):  # a folder that is left here would show
                for folder in parents(path):
                    (self._folder / folder).rmdir()
        for path in wanted - self._paths:
            (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
            linux.make_whiteout(self._folder / path)
        self._paths = wanted
