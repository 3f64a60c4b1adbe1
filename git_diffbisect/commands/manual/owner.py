"""A person works in the manual search's worktree, but what they type there is about their own."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from git_diffbisect.git import Repository

SHELLS_VARIABLES = dict(os.environ)  # as they were before `leave_stand_in`
_POINTER = "diffbisect-owner"


def mark(folder: Path, owner: Path) -> None:
    """Record what a worktree's git folder, or an environment of packages, stands in for."""
    (folder / _POINTER).write_bytes(bytes(owner))


def users_checkout(notify: Callable[[str], None] | None = None) -> Repository:
    """The checkout that the user stands in, or the one that this worktree serves."""
    here = Repository.discover()
    root = owner_of(here.git_dir)
    if root is None:
        return here
    if notify:
        notify(f"You are in the manual search's worktree; what follows is about {root}.")
    return replace(Repository.discover(root), prefix=here.prefix)


def leave_stand_in() -> None:
    """Activate the user's environment again, or every probe would import the manual worktree."""
    from git_diffbisect.ecosystems.environment import activation_variables

    for name in activation_variables():
        stand_in = os.environ.get(name)
        if stand_in and (original := owner_of(Path(stand_in))):
            os.environ[name] = str(original)
            os.environ["PATH"] = os.environ["PATH"].replace(f"{stand_in}/bin", f"{original}/bin")


def stands_in(folder: Path) -> bool:
    try:
        return Path.cwd().is_relative_to(folder)
    except FileNotFoundError:
        return False


def owner_of(folder: Path) -> Path | None:
    pointer = folder / _POINTER
    return Path(os.fsdecode(pointer.read_bytes())) if pointer.exists() else None
