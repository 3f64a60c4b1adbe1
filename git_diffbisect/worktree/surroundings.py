"""What a command finds around it on this machine, bent so that all of it leads to the worktree."""

import os
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from git_diffbisect.ecosystems.python import injected as startup
from git_diffbisect.git import unlocated_environment
from git_diffbisect.worktree import venvs
from git_diffbisect.worktree.disk import remove
from git_diffbisect.worktree.job import Recipe
from git_diffbisect.worktree.process import Finished, Launch, run_process

_PIP = re.compile(r"\bpip[\d.]* +install\b")
_UV_SYNC = re.compile(r"\buv +sync\b(?!.*--inexact)")


@dataclass(frozen=True)
class Site:
    """Where one worktree lies."""

    checkout: Path  # the user's
    root: Path
    home: Path  # holds the root, and all else that belongs to this worktree
    venvs: Sequence[str]  # the ignored ones in the checkout


class Surroundings(Protocol):
    """Starts the commands of one worktree. A launch holds only the variables that it adds."""

    @property
    def trace_folder(self) -> Path: ...

    @property
    def env(self) -> Mapping[str, str]:
        """What a command gets, before a launch adds to it."""

    def renew(self) -> None:
        """Forget whatever earlier commands installed or built outside the worktree."""

    def run(self, launch: Launch, cancel: threading.Event) -> Finished: ...


class HostSurroundings:
    def __init__(self, site: Site, recipe: Recipe) -> None:
        self.trace_folder = site.home / "trace"
        self._site = site
        self._inherited = unlocated_environment()
        lines = [*recipe.command, recipe.setup or "", recipe.build or ""]
        self._installs = bool(recipe.setup or recipe.build or _PIP.search(" ".join(lines)))
        self._syncs = any(map(_UV_SYNC.search, lines))
        self._stand_ins = {site.checkout / path: site.root / path for path in site.venvs}
        active = venvs.active_venvs(self._inherited)
        for number, venv in enumerate([*active, *venvs.named_venvs(lines)]):
            same = (ours for theirs, ours in self._stand_ins.items() if theirs.samefile(venv))
            self._stand_ins[venv] = next(same, site.home / "envs" / str(number))
        self._active = [self._stand_ins[venv] for venv in active]
        self._startup = startup.install(
            site.home / "startup", site.checkout, site.root, list(self._stand_ins)
        )
        self.renew()

    def renew(self) -> None:
        home = self._site.home
        for folder in (home / "envs", home / "cargo", *self._stand_ins.values()):
            remove(folder)
        for venv, place in self._stand_ins.items():
            if not place.exists():
                # uv installs all that is locked, and could not take the user's other packages out.
                is_synced = self._syncs and place.name == ".venv"
                venvs.make_stand_in(venv, place, self._startup, empty=is_synced)
        self.env = self._environment()

    def run(self, launch: Launch, cancel: threading.Event) -> Finished:
        temporary = self._site.home / "tmp"
        remove(temporary)
        temporary.mkdir()
        env = self.env | {"TMPDIR": str(temporary), "PWD": str(launch.folder)} | dict(launch.env)
        env["PYTHONPATH"] = _path_list(str(self._site.home / "startup"), env.get("PYTHONPATH"))
        command = [self._moved_argument(argument) for argument in launch.command]
        return run_process(replace(launch, command=command, env=env), cancel)

    def _environment(self) -> dict[str, str]:
        home = self._site.home
        env = {
            name: ":".join(map(self._moved, value.split(":")))
            for name, value in self._inherited.items()
            if name != "PYTHONPYCACHEPREFIX"  # stale bytecode would be out of our reach there
        }
        own = home / "envs/own"
        if self._installs and not self._active and venvs.make_over_system(own, env):
            env["PATH"] = _path_list(str(own / "bin"), env.get("PATH"))
            if not self._site.venvs:  # or uv and Poetry would pass over the project's own
                env["VIRTUAL_ENV"] = str(own)
        elif self._installs and self._active:
            env.setdefault("VIRTUAL_ENV", str(self._active[0]))
        if self._site.venvs or os.path.isabs(env.get("UV_PROJECT_ENVIRONMENT", "")):
            env["UV_NO_SYNC"] = "1"  # uv would take a stand-in for empty, and download it all
        if _shares_cargo_output(self._inherited):
            env["CARGO_TARGET_DIR"] = str(home / "cargo")
        return env

    def _moved_argument(self, argument: str) -> str:
        option, equals, value = argument.partition("=")
        is_option = option.startswith("-") and equals
        moved = f"{option}={self._moved(value)}" if is_option else self._moved(argument)
        return venvs.repointed(moved, self._stand_ins)

    def _moved(self, text: str) -> str:
        """An absolute path into the checkout or an environment, if the worktree has its like."""
        if text.startswith("/"):
            for theirs, ours in (*self._stand_ins.items(), (self._site.checkout, self._site.root)):
                if f"{text}/".startswith(f"{theirs}/"):
                    moved = str(ours) + text.removeprefix(str(theirs))
                    return moved if os.path.lexists(moved.partition("::")[0]) else text
        return text


def _path_list(first: str, rest: str | None) -> str:
    return f"{first}:{rest}" if rest else first


def _shares_cargo_output(env: Mapping[str, str]) -> bool:
    """Two checkouts with one target folder run each other's binaries."""
    if any(os.path.isabs(env.get(n, "")) for n in ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")):
        return True
    home = Path(env.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    return any(
        b"target-dir" in path.read_bytes() for path in home.glob("config*") if path.is_file()
    )
