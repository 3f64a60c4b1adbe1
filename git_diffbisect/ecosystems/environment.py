"""The interface of each ecosystem's `environment.py`: run the candidate, and no other code.

A worktree is either mounted at the checkout's own path, over overlays that catch what a probe
writes, or lies elsewhere and holds copies. The first needs little help. The second needs whatever
a tool has keyed by the checkout's path to be led to the worktree.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol

from git_diffbisect.ecosystems import gathered

_MAX_SCRIPT_BYTES = 2**20
# A path in a script or a shell line that starts at the root, the home folder or the folder above.
_PATH = re.compile(r"""(?<![\w./}~-])(~|\$HOME|\$\{HOME\}|\.\.)?(?:/[^\s\0/'"`:;&|()<>]+)+""")


class Treatment(Enum):
    """What becomes of an ignored folder where ignored files are copied."""

    COPIED = auto()
    OPTIONAL = auto()  # a build makes it again, so it is left out if there is too much to copy
    LEFT_OUT = auto()  # a copy would work on the user's own files
    REPLACED = auto()  # the ecosystem's `prepare` makes something in its place


@dataclass(frozen=True)
class Usage:
    """How the user's own run of the command is made."""

    checkout: Path
    start: Path
    command: Sequence[str]
    preparations: Sequence[str]  # the shell lines of --setup and --build
    env: Mapping[str, str]
    is_on_host: bool = True  # if not, none of this machine's tools are used

    @cached_property
    def text(self) -> str:
        """The command and its preparations, and the scripts that they seem to run."""
        lines = "\n".join([" ".join(self.command), *self.preparations])
        names = [*lines.split(), *(name for each in all_environments() for name in each.scripts)]
        return "\n".join([lines, *(os.fsdecode(script(self.start / name)) for name in names)])

    @cached_property
    def named_folders(self) -> list[Path]:
        """The folders that lie on any absolute path that the text spells out."""
        paths = [_expanded(match, self.start) for match in _PATH.finditer(self.text)]
        paths += [Path(word) for word in self.command if word.startswith("/")]
        return folders_along(paths)

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())


@dataclass(frozen=True)
class Site:
    """One worktree, as an ecosystem prepares it."""

    usage: Usage
    root: Path  # of the candidate, as the command sees it
    folder: Path  # outside the candidate, and as private to the worktree as the candidate is
    ignored: Sequence[str]  # every ignored file and folder that it has, from the root
    replaced: Sequence[str]  # the ignored folders whose treatment is REPLACED
    # Whether the command's writes to an absolute path are kept from the user.
    is_private: Callable[[Path], bool]
    # Over overlays: shows the command a new file with this text, if that place is private.
    add_file: Callable[[Path, str], None] | None = None
    # To be filled: the user's folders that the command and its variables must no longer name.
    stand_ins: dict[Path, Path] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)  # with what other ecosystems have added

    @property
    def is_elsewhere(self) -> bool:
        return self.root != self.usage.checkout


class CandidateFiles(Protocol):
    """A candidate's files, and the means to have a tool build from them again."""

    @property
    def root(self) -> Path:
        """Where the candidate's own files can be read."""

    @property
    def files(self) -> Collection[str]: ...

    def touch(self, paths: Collection[str]) -> None:
        """Make these of the candidate's files newer than all build output."""

    def discard(self, pattern: str, is_stale: Callable[[str], bool] = bool) -> None:
        """Take away the untracked files that match a glob, if `is_stale` holds for their path."""


# Is given the paths that may differ from those that the present build output was made from.
Refresh = Callable[[set[str]], None]


@dataclass(frozen=True)
class Symptoms:
    """What is known when base and full give the same result."""

    usage: Usage
    ignored: Sequence[str]  # only the topmost paths
    linked: Sequence[str]
    has_build: bool


@dataclass(frozen=True)
class Environment:
    # The ends of paths that a tool checks against their inputs, so they cannot mislead a probe.
    caches: tuple[str, ...] = ()
    # The ends of paths that only record a run. What a probe writes there is always undone.
    records: tuple[str, ...] = ()
    # The ends of other paths that only a tool looks into, so that nobody misses a write there.
    stores: tuple[str, ...] = ()
    # The names by which a folder of build output or of installed packages is known.
    markers: tuple[str, ...] = ()
    # Files in the command's folder that hold further commands.
    scripts: tuple[str, ...] = ()
    # A regular expression for the commands that build what they run.
    builds: str = r"(?!)"
    # The variables that name a folder of installed packages whose `bin` a shell has put on PATH.
    activations: tuple[str, ...] = ()
    # Judges an ignored folder by the names in it.
    treatment: Callable[[Collection[str]], Treatment] = lambda names: Treatment.COPIED
    # Runs once for each worktree, and returns the variables to set. None unsets one.
    prepare: Callable[[Site], Mapping[str, str | None]] = lambda site: {}
    # For tools that would run old output although a file is newer. It is given `Site.ignored`.
    refresher: Callable[[CandidateFiles, Sequence[str]], Refresh] | None = None
    # Sentences on why the command may not have tested the candidate.
    doubts: Callable[[Symptoms], Iterable[str]] = lambda symptoms: ()


def all_environments() -> tuple[Environment, ...]:
    """From `ENVIRONMENTS: tuple[Environment, ...]`."""
    return gathered("environment", "ENVIRONMENTS")


def activation_variables() -> list[str]:
    return [name for each in all_environments() for name in each.activations]


def is_cache(path: str) -> bool:
    return bool(_below_any("caches").search(path))


def is_record(path: str) -> bool:
    return bool(_below_any("records").search(path))


def is_store(path: str) -> bool:
    return is_cache(path) or is_record(path) or bool(_below_any("stores").search(path))


def holds_caches(name: str) -> bool:
    """Whether a folder of this name lies on the way to a cache."""
    ends = (end for each in all_environments() for end in each.caches)
    return name in ("cache", ".cache") or any(name in end.split("/")[:-1] for end in ends)


@cache
def _below_any(kind: str) -> re.Pattern[str]:
    ends = (re.escape(end) for each in all_environments() for end in getattr(each, kind))
    return re.compile(f"(?:^|/)(?:{'|'.join(ends)})(?:/|$)")


def treatment_of(names: Collection[str]) -> Treatment:
    if _markers().isdisjoint(names):
        return Treatment.COPIED
    return max((each.treatment(names) for each in all_environments()), key=lambda t: t.value)


@cache
def _markers() -> frozenset[str]:
    return frozenset(name for each in all_environments() for name in each.markers)


def is_marked(folder: Path) -> bool:
    return any(os.path.lexists(f"{folder}/{name}") for name in _markers())


def tool_folders(usage: Usage) -> Iterator[Path]:
    """The builds, environments and neighbours that the command or its variables name."""
    values = (part for value in usage.env.values() for part in value.split(":"))
    in_variables = folders_along(Path(value) for value in values if value.startswith("/"))
    yield from filter(is_marked, (*usage.named_folders, *in_variables))
    yield from (folder for folder in usage.named_folders if f"../{folder.name}" in usage.text)


def prepare(site: Site) -> dict[str, str]:
    """The variables that the command gets."""
    env = dict(site.env)
    for each in all_environments():
        changes = each.prepare(replace(site, env=env))
        env = {name: value for name, value in {**env, **changes}.items() if value is not None}
    return env


def refresher(sources: CandidateFiles, ignored: Sequence[str]) -> Refresh:
    steps = [each.refresher(sources, ignored) for each in all_environments() if each.refresher]

    def refresh(paths: set[str]) -> None:
        for step in steps:
            step(paths)

    return refresh


def repointed(text: str, stand_ins: Mapping[Path, Path], start: Path = Path("/")) -> str:
    """The text with each of these folders replaced, however its path is spelled."""
    places = {os.path.realpath(folder): place for folder, place in stand_ins.items()}

    def moved(match: re.Match[str]) -> str:
        path = _expanded(match, start)
        for folder in (path, *path.parents):
            if place := places.get(os.path.realpath(folder)):
                return str(place / path.relative_to(folder))
        return match[0]

    return _PATH.sub(moved, text) if places else text


def folders_along(paths: Iterable[Path]) -> list[Path]:
    folders = dict.fromkeys(folder for path in paths for folder in (path, *path.parents))
    return [folder for folder in folders if os.path.isdir(folder)]


def script(path: Path) -> bytes:
    """The content of a small text file. For anything else, nothing."""
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= _MAX_SCRIPT_BYTES:
            content = path.read_bytes()
            return b"" if b"\0" in content else content
    return b""


def rewrite(path: Path, edit: Callable[[bytes], bytes]) -> None:
    """Edit a copied text file. It keeps its time, by which build tools go."""
    status = path.lstat()
    if path.is_symlink() or not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(4096)
        if b"\0" in start:
            return
        old = start + file.read()
    if (new := edit(old)) != old:
        path.unlink()  # it may be read-only
        path.write_bytes(new)
        path.chmod(status.st_mode)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def first_in_list(entry: Path, rest: str | None) -> str:
    """The value of a variable such as PATH, with one more entry at its start."""
    return f"{entry}:{rest}" if rest else str(entry)


def _expanded(match: re.Match[str], start: Path) -> Path:
    if match[1] in (None, ".."):
        return Path(os.path.normpath(start / match[0]))
    return Path(os.path.expanduser("~" + match[0].removeprefix(match[1])))
