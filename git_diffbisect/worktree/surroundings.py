"""Under overlays, keep probes from changing what is the user's outside the checkout.

That is their home, the folders around the checkout, and whatever links lead to.
"""

import os
import stat
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Self

import psutil

from git_diffbisect.ecosystems.environment import Usage, is_marked, is_store, tool_folders
from git_diffbisect.worktree import linux
from git_diffbisect.worktree.disk import copy, is_folder, names_in, remove
from git_diffbisect.worktree.ignored import IgnoredFiles, can_be_harmed, destination
from git_diffbisect.worktree.layers import Layers
from git_diffbisect.worktree.linux import Mount
from git_diffbisect.worktree.process import Launch

_XDG_HOMES = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_LOCAL_FILE_SYSTEMS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay")
_LARGEST_COPY = 2**20


@dataclass(frozen=True)
class Protected:
    """The places outside the checkout that a probe sees, but does not really change."""

    usage: Usage
    # No overlay can lie above one of these: each mount with its type, and our own folder.
    barriers: Mapping[Path, str]
    shared: tuple[Path, ...]  # what --link leads to
    places: tuple[Path, ...] = ()

    @classmethod
    def find(cls, usage: Usage, ignored: IgnoredFiles, lease_folder: Path) -> Self:
        """Raises OSError, with the reason, if overlays do not work here."""
        linux.require_linux()
        mounts = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
        checkout = usage.checkout
        if inner := [mount for mount in mounts if checkout in mount.parents]:
            raise OSError(f"another file system is mounted at {inner[0]}")
        if path := ignored.dated_after(time.time_ns()):  # copies can be given another time
            raise OSError(f"{path} is dated in the future, so a build would never replace it")
        found = cls(usage, mounts | {lease_folder: ""}, ignored.recipe.shared_outside(checkout))
        links = (destination(checkout, p, os.readlink(checkout / p)) for p in ignored.symlinks)
        places = {*found._users_folders(), *filter(None, links)}
        found = replace(found, places=tuple(sorted(places)))
        found._try_out(lease_folder / "trial")
        return found

    def _users_folders(self) -> Iterator[Path]:
        usage, parent = self.usage, self.usage.checkout.parent
        above = takewhile(lambda f: _is_lasting(f) and not self.is_barred(f), parent.parents)
        homes = (Path(usage.env[name]) for name in _XDG_HOMES if usage.env.get(name))
        folders = (usage.home, *homes, parent, *above, *tool_folders(usage))
        yield from (folder.resolve() for folder in folders if os.path.isdir(folder))
        for folder in filter(_is_users, {usage.home, parent}):
            with suppress(OSError), os.scandir(folder) as entries:
                ends = (Path(os.path.realpath(entry)) for entry in entries if entry.is_symlink())
                yield from (end for end in ends if os.path.exists(end) and self.is_local(end))

    def is_barred(self, folder: Path) -> bool:
        return any(str(barrier).startswith(os.path.join(folder, "")) for barrier in self.barriers)

    def is_local(self, place: Path) -> bool:
        mounts = (self.barriers[f] for f in (place, *place.parents) if f in self.barriers)
        return next(mounts, "") in _LOCAL_FILE_SYSTEMS

    def _try_out(self, home: Path) -> None:
        checkout = self.usage.checkout
        layers = Layers(checkout, home / "layers/checkout")
        linux.make_whiteout(home / "whiteout")
        launch = Launch(("/bin/sh", "-c", ":"), checkout, self.usage.env, "")
        launch = Surroundings(self, home).confined(launch, layers, home / "trash")
        done = subprocess.run(
            launch.command, cwd=launch.folder, env=launch.env, input=b"", capture_output=True
        )
        remove(home)
        if done.returncode:
            raise OSError(done.stderr.decode(errors="replace").strip().partition("\n")[0])


def _is_users(folder: Path) -> bool:
    """The root and folders such as /tmp are everybody's."""
    is_common = folder == folder.parent or not can_be_harmed(folder) or not folder.is_dir()
    return not (is_common or folder.stat().st_mode & stat.S_ISVTX)


def _is_lasting(folder: Path) -> bool:
    """A folder that stands directly in /tmp or the like is only a scratch place."""
    return _is_users(folder) and not folder.parent.stat().st_mode & stat.S_ISVTX


class Surroundings:
    """The overlays of one worktree, but for the checkout's. `own` is a folder for our files."""

    def __init__(self, protected: Protected, home: Path) -> None:
        self._protected, self._folder, self.own = protected, home / "layers", home / "own"
        self.own.mkdir()
        self.layers = {self.own: Layers(self.own, self._folder / "own")}
        self._binds = {place: Mount.bind(place, place) for place in protected.shared}
        for place in protected.places:
            self.protect(place)

    def protect(self, place: Path) -> None:
        """`place` is a real path, at which there may be nothing yet."""
        settled = (self._protected.usage.checkout, *self._protected.shared)
        if any(map(place.is_relative_to, settled)) or self.layers_at(place):
            return
        folder = next(filter(os.path.isdir, (place, *place.parents)))
        is_file = os.path.isfile(place)
        if _is_users(folder) and not (is_file and self._protected.is_barred(folder)):
            self._cover(folder)
        elif is_file and can_be_harmed(place) and place not in self._binds:
            copy(place, ours := self.own / f"file-{len(self._binds)}")
            self._binds[place] = Mount.bind(ours, place)

    def _cover(self, folder: Path) -> None:
        """A folder that can have no overlay is rebuilt from its entries, and that gets one."""
        protected, home = self._protected, self._folder / str(len(self.layers))
        frame = home / "frame" if protected.is_barred(folder) else None
        self.layers[folder] = Layers(folder, home, source=frame)
        if not frame:
            return
        frame.mkdir()
        for entry in list(os.scandir(folder)):
            place, ours = Path(entry), frame / entry.name
            if entry.is_dir(follow_symlinks=False):
                ours.mkdir()
                if place in (protected.usage.checkout, *protected.shared) or place in self.layers:
                    continue
                is_foreign = place in protected.barriers and not protected.is_local(place)
                if is_foreign or not can_be_harmed(place):
                    self._binds[place] = Mount.bind(place, place)
                else:
                    self._cover(place)
            elif not _copy_if_small(entry, ours):
                ours.touch()
                self._binds.setdefault(place, Mount.bind(place, place, read_only=True))

    def layers_at(self, place: Path) -> Layers | None:
        """The overlay that shows a real path."""
        above = (place, *place.parents)
        nearest = next((f for f in above if f in self.layers or f in self._binds), place)
        return self.layers.get(nearest)

    def confined(self, launch: Launch, checkout: Layers, trash: Path, *first: Mount) -> Launch:
        """The launch that runs this one behind these overlays and the checkout's."""
        every = (*self.layers.values(), checkout)
        # The user may have deleted a folder since.
        overlays = [each.mount(trash) for each in every if each.target.exists()]
        binds = [bind for bind in self._binds.values() if os.path.exists(bind.target)]
        # An overlay cuts off the sockets in it.
        covered = (s for s in linux.sockets() if any(e.target in s.parents for e in every))
        sockets = [Mount.bind(socket, socket) for socket in covered]
        mounts = [*first, *binds, *overlays]
        prefix, env = linux.with_mounts(mounts, sockets, self._folder, launch.folder, launch.env)
        return replace(launch, command=[*prefix, *launch.command], folder=self._folder, env=env)

    def discarded(self) -> Path | None:
        """Something of the user's that probes have changed, other than a tool's own store."""
        cache = self._protected.usage.env.get("XDG_CACHE_HOME")

        def below(layers: Layers, path: str) -> Iterator[Path]:
            place = layers.target / path
            is_cached = "cache" in path.lower() or (cache and place.is_relative_to(cache))
            if is_cached or is_store(str(place)):
                return
            if is_folder(layers.upper / path):
                for name in sorted(names_in(layers.upper / path)):
                    yield from below(layers, f"{path}/{name}")
            elif not any(map(is_marked, place.parents)):
                yield place

        theirs = (each for each in self.layers.values() if each.target != self.own)
        return next((p for e in theirs for path in e.changed() for p in below(e, path)), None)


def _copy_if_small(entry: os.DirEntry[str], ours: Path) -> bool:
    with suppress(OSError):
        if entry.is_symlink() or (entry.is_file() and entry.stat().st_size <= _LARGEST_COPY):
            copy(entry.path, ours)
            return True
    return False
