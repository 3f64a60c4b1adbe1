"""Isolation by copies: the worktree lies elsewhere, and has its own copy of each ignored file.

Symlinks and hard links would let a probe write through to the user's files.
"""

import os
import stat
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from git_diffbisect.ecosystems import environment
from git_diffbisect.ecosystems.environment import Site, Treatment, Usage, is_cache, treatment_of
from git_diffbisect.errors import Refusal
from git_diffbisect.files import Mode, Overlay
from git_diffbisect.text import byte_size, listed
from git_diffbisect.worktree.checkout import Checkout
from git_diffbisect.worktree.disk import (
    is_reached_directly,
    joined,
    let_clock_tick,
    make_folder,
    names_in,
    parents,
    remove,
    status_of,
    walk,
)
from git_diffbisect.worktree.folder_times import FolderTimes
from git_diffbisect.worktree.ignored import IgnoredFiles, can_be_harmed, destination
from git_diffbisect.worktree.isolation import is_state, to_undo
from git_diffbisect.worktree.job import Notify, Project
from git_diffbisect.worktree.process import Launch
from git_diffbisect.worktree.start import StartingState, Store


class TooMuchToCopyError(Refusal):
    pass


class FrozenFiles:
    """The ignored files that are copied. They are read once, when the first worktree needs them."""

    def __init__(self, ignored: IgnoredFiles, folder: Path, notify: Notify) -> None:
        self.ignored = ignored
        self._store, self._lock = Store(folder), threading.Lock()
        left_out = ignored.treated(Treatment.LEFT_OUT)
        self.paths, limit = ignored.paths, ignored.recipe.max_copy
        sizes = self._sizes()
        if sizes.total() > limit and (optional := ignored.treated(Treatment.OPTIONAL)):
            folders = tuple(f"{folder}/" for folder in optional)
            self.paths = [path for path in self.paths if not f"{path}/".startswith(folders)]
            left_out += optional
            sizes = self._sizes()
        largest = [path for path, size in sizes.most_common() if size]
        if sizes.total() > limit:
            raise _too_much(
                f"The ignored files come to more than {byte_size(limit)}, most of it in "
                f"{largest[0]}."
            )
        if largest:
            notify(f"Copying ignored files ({byte_size(sizes.total())}): {listed(largest)}")
        if left_out:
            notify(f"Not copying build output that probes must make anew: {listed(left_out)}")

    def _sizes(self) -> Counter[str]:
        """In bytes, for each of the topmost paths."""
        sizes: Counter[str] = Counter()
        topmost, top = set(self.ignored.topmost), ""
        for path in self.paths:
            top = path if path in topmost else top
            sizes[top] += _size(f"{self.ignored.root}/{path}")
        return sizes

    def saved(self) -> Mapping[str, str]:
        with self._lock:
            for path in self.paths if not self._store.saved else ():
                self._store.save(path, f"{self.ignored.root}/{path}")
        return self._store.saved


def _size(path: str | Path) -> int:
    status = status_of(path)
    return status.st_size if status and stat.S_ISREG(status.st_mode) else 0


def _too_much(what: str) -> Refusal:
    return TooMuchToCopyError(
        "too-much-to-copy",
        f"{what} Leave a path out with --without PATH, share one that the test only reads with "
        "--link PATH, or raise --max-copy.",
    )


@dataclass(frozen=True)
class PlainFiles:
    """A candidate whose files and build output lie in one real folder."""

    root: Path
    files: Collection[str]

    def touch(self, paths: Collection[str]) -> None:
        for path in paths:
            os.utime(self.root / path, follow_symlinks=False)

    def discard(self, pattern: str, is_stale: Callable[[str], bool] = bool) -> None:
        for path in [str(found.relative_to(self.root)) for found in self.root.glob(pattern)]:
            if is_stale(path) and path not in self.files and is_reached_directly(self.root, path):
                remove(self.root / path)


class CopyIsolation:
    def __init__(
        self, project: Project, frozen: FrozenFiles, usage: Usage, home: Path, root: Path
    ) -> None:
        self.root, self._home = root, home
        self._usage, self._recipe = usage, frozen.ignored.recipe
        (home / "own").mkdir(parents=True)
        began = let_clock_tick(home / "clock")
        self.checkout = Checkout(project, root, home / "git")
        self._folder_times = FolderTimes(self.checkout, usage, frozen.ignored.topmost, began)
        self._inside = StartingState(root, home / "start/inside", frozen.saved())
        self._own = StartingState(home / "own", home / "start/own", {})
        self.redirected: dict[str, str] = {}  # the tracked symlinks, with their new targets
        self._copies: dict[Path, str] = {}  # where in our own folder each link's target lies
        for path in frozen.ignored.symlinks:
            if path in self._inside.saved:
                target = os.readlink(self._inside.saved[path])
                self._inside.save_symlink(path, self._harmless(usage.checkout, path, target))
        for path in frozen.ignored.linked:
            self._inside.save_symlink(path, frozen.ignored.root / path)
        for path in self._recipe.link:  # a neighbour of the checkout becomes one of the copy
            beside = Path(os.path.normpath(root / path))
            if beside.parent == home / "tree" and not os.path.lexists(beside):
                beside.symlink_to(os.path.normpath(usage.checkout / path))
        self._inside.restore([p for p in self._inside.saved if "/" not in p], self.checkout.holds)
        self._redirect(self.checkout.files)
        self._folder_times.restore(root)
        self._inside.stamps.record([*self.checkout.files, *self.checkout.folders])
        let_clock_tick(home / "clock")
        replaced = [] if project.origin else frozen.ignored.treated(Treatment.REPLACED)
        self.site = Site(usage, root, home / "own", frozen.paths, replaced, lambda place: False)
        self._refresh = environment.refresher(self, frozen.paths)

    @property
    def files(self) -> Collection[str]:
        return self.checkout.files

    def touch(self, paths: Collection[str]) -> None:
        self.checkout.set_times(dict.fromkeys(paths))
        self._inside.stamps.record(paths)

    def discard(self, pattern: str, is_stale: Callable[[str], bool] = bool) -> None:
        PlainFiles(self.root, self.files).discard(pattern, is_stale)

    def keep_as_start(self) -> None:
        for start, is_ours in ((self._inside, self.checkout.ever_held), (self._own, _never)):
            changed = sorted(path for path in start.stamps.changed() if not is_ours(path))
            for path in changed:
                start.saved.pop(path, None)
            present = (path for path in changed if is_reached_directly(start.root, path))
            paths = {inner: None for path in present for inner in walk(start.root, path)}
            kept = [path for path in paths if not is_cache(path)]
            for path in kept:
                start.save(path, start.root / path)
            start.stamps.record([*changed, *kept])
        let_clock_tick(self._home / "clock")

    def forget_start(self) -> None:
        """Free the room that the starting state takes, if no clean probe will be asked for."""
        remove(self._home / "start")

    def lay(self, overlay: Overlay, *, clean: bool) -> None:
        checkout, inside = self.checkout, self._inside
        changed = inside.stamps.changed(thorough=clean)
        moved = checkout.moved_submodules
        began = let_clock_tick(self._home / "clock")
        replaced = checkout.lay(overlay, changed, staying=inside.saved)
        self._folder_times.note(replaced, began)
        self._redirect(replaced)
        around = replaced | {folder for path in replaced for folder in parents(path)}
        # A folder that a probe made may since have become the candidate's.
        for folder in (around - inside.saved.keys()) & checkout.folders.keys():
            changed.update(joined(folder, name) for name in names_in(self.root / folder))
        untracked = (path for path in changed if path and not checkout.holds(path))
        unwanted = to_undo(untracked, self.root, checkout, inside.saved.__contains__, clean=clean)
        # A path may be ignored in full and tracked in base, and git replaces a link by a folder.
        displaced = {p for p in around if p in inside.saved and self._is_displaced(p)}
        if moved := moved + checkout.moved_submodules:
            displaced |= {p for p in inside.saved if p.startswith(moved) and self._is_displaced(p)}
        inside.restore({*unwanted, *displaced}, checkout.holds)
        self._folder_times.restore(self.root)
        inside.stamps.record(
            around | {path for path in changed if not path or checkout.holds(path)}
        )
        if clean:
            make_folder(self._own.root)
            own = {path for path in self._own.stamps.changed() if not is_cache(path)}
            self._own.restore(own, lambda path: not path)
        self._refresh(replaced | checkout.differences if clean else replaced)
        let_clock_tick(self._home / "clock")

    def _is_displaced(self, path: str) -> bool:
        status = status_of(self.root / path)
        kind = stat.S_IFMT(os.lstat(self._inside.saved[path]).st_mode)
        return not status or stat.S_IFMT(status.st_mode) != kind

    def save(self, name: str) -> None:
        """It would take a copy of every file."""

    def restore(self, name: str) -> bool:
        return False

    def confined(self, launch: Launch) -> Launch:
        return launch

    def check_launch(self, output: bytes) -> None:
        """The command is started directly."""

    def intruder(self) -> None:
        """The user's folder is out of sight."""

    def discarded(self) -> None:
        """What is written by an absolute path stays."""

    def written(self, since_ns: int) -> Mapping[Path, str]:
        changed = (p for p in self._inside.stamps.changed() if is_reached_directly(self.root, p))
        paths = (inner for path in changed if path != ".git" for inner in walk(self.root, path))
        return {
            self.root / path: path
            for path in paths
            if (status := status_of(self.root / path))
            and stat.S_ISREG(status.st_mode)
            and status.st_mtime_ns >= since_ns
        }

    def has_state(self) -> bool:
        inside = (p for p in self._inside.stamps.changed() if not self.checkout.ever_held(p))
        return any(map(is_state, (*inside, *self._own.stamps.changed())))

    def _redirect(self, paths: Iterable[str]) -> None:
        """Make the candidate's own symlinks among these paths harmless."""
        moved = {}
        for path in paths:
            link = self.root / path
            if self.checkout.files.get(path) is Mode.SYMLINK and link.is_symlink():
                target = os.readlink(link)
                harmless = self._harmless(self._usage.checkout, path, target)
                if path in self._recipe.link:
                    harmless = str(self._usage.checkout / path)
                if harmless != target:
                    link.unlink()
                    link.symlink_to(harmless)
                    moved[path] = harmless
        self.checkout.overlook(moved)
        self.redirected |= moved

    def _harmless(self, folder: Path, path: str, target: str) -> str:
        """What a symlink at this path in one of the user's folders becomes in our copy of it."""
        place, checkout = destination(folder, path, target), self._usage.checkout
        if place is None:
            return target
        if place.is_relative_to(checkout):
            ours = self.root / place.relative_to(checkout)
            is_within = folder == checkout
            return os.path.relpath(ours, (self.root / path).parent) if is_within else str(ours)
        is_above_us = checkout.is_relative_to(place) or self._home.is_relative_to(place)
        is_shared = any(map(place.is_relative_to, self._recipe.shared_outside(checkout)))
        if not self._usage.is_on_host or is_above_us or is_shared or not can_be_harmed(place):
            return str(place)
        return str(self._own.root / self._copy_of(place))

    def _copy_of(self, place: Path) -> str:
        for theirs, ours in self._copies.items():
            if place.is_relative_to(theirs):
                return os.path.normpath(ours / place.relative_to(theirs))
        top = f"links/{len(self._copies)}"
        copy = self._copies[place] = f"{top}{place}"
        if place.parent.is_dir():  # a probe may make what is not there yet
            self._own.save(os.path.dirname(copy), place.parent)
        if place.is_file() and os.access(place, os.X_OK):  # a program looks around for its parts
            for folder in place.parents:
                others = (folder / name for name in names_in(folder))
                for other in (other for other in others if not place.is_relative_to(other)):
                    self._own.save_symlink(f"{top}{other}", other)
        for path in self._within_limit(place):
            ours, theirs = os.path.normpath(f"{copy}/{path}"), place / path
            if theirs.is_symlink():
                self._own.save_symlink(ours, self._harmless(place, path, os.readlink(theirs)))
            else:
                self._own.save(ours, theirs)
        self._own.restore([top], _never)
        return copy

    def _within_limit(self, place: Path) -> list[str]:
        """The paths to copy of a link's target. A cache that is too large starts empty."""
        paths, total, treatment = [], 0, treatment_of(names_in(place))
        for path in walk(place, "") if treatment is not Treatment.LEFT_OUT else [""]:
            paths.append(path)
            total += _size(place / path)
            if total > self._recipe.max_copy:
                if treatment is Treatment.OPTIONAL:
                    return [""]
                limit = byte_size(self._recipe.max_copy)
                raise _too_much(f"A symlink leads to {place}, which holds more than {limit}.")
        return paths


def _never(path: str) -> bool:
    return False
