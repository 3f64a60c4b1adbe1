"""Choose how probes are kept from the user's files, and make worktrees accordingly."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from git_diffbisect.ecosystems.environment import Usage
from git_diffbisect.errors import Refusal
from git_diffbisect.git import unlocated_environment
from git_diffbisect.worktree.copying import CopyIsolation, FrozenFiles
from git_diffbisect.worktree.ignored import IgnoredFiles
from git_diffbisect.worktree.isolation import Isolation
from git_diffbisect.worktree.job import Notify, Project, Recipe
from git_diffbisect.worktree.linux import NotLinuxError
from git_diffbisect.worktree.overlay import OverlayIsolation
from git_diffbisect.worktree.surroundings import Protected
from git_diffbisect.worktree.worktree import RunInContainer, Worktree


@dataclass(frozen=True)
class Container:
    """What worktrees need to know of commands that run in containers."""

    engine: str
    env: Mapping[str, str]
    run: RunInContainer


def usage_of(project: Project, recipe: Recipe, container: Container | None = None) -> Usage:
    checkout = project.origin or project.repository.root
    return Usage(
        checkout,
        checkout / project.repository.prefix,
        recipe.command,
        tuple(filter(None, (recipe.setup, recipe.build))),
        {**(container.env if container else unlocated_environment()), **recipe.env},
        is_on_host=container is None,
    )


class WorktreeMaker:
    """Makes the worktrees of one search, in `folder`."""

    def __init__(
        self,
        project: Project,
        ignored: IgnoredFiles,
        folder: Path,
        notify: Notify,
        container: Container | None = None,
    ) -> None:
        self._project, self._ignored, self._folder = project, ignored, folder
        self._container = container
        self._usage = usage_of(project, ignored.recipe, container)
        self._numbers = count(1)
        self._notify, self._lock = notify, threading.Lock()
        self._protected = None if container else self._try_overlays(notify)
        self._frozen: FrozenFiles | None = None
        self.isolation = "container" if container else "overlay" if self._protected else "copy"
        if not self._protected:
            self._frozen_files()  # too much to copy is refused before anything runs

    def _frozen_files(self) -> FrozenFiles:
        with self._lock:
            folder = self._folder / "ignored"
            self._frozen = self._frozen or FrozenFiles(self._ignored, folder, self._notify)
            return self._frozen

    def _try_overlays(self, notify: Notify) -> Protected | None:
        recipe = self._ignored.recipe
        # What a probe wrote to an overlay could not be looked at in a worktree that is kept.
        if recipe.isolation == "copy" or recipe.keep_worktrees:
            return None
        try:
            return Protected.find(self._usage, self._ignored, self._folder)
        except OSError as error:
            if recipe.isolation == "overlay":
                raise Refusal(
                    "no-overlay", f"Overlays cannot be used here ({error}); use --isolation copy."
                ) from error
            if not isinstance(error, NotLinuxError):
                notify(f"Overlays cannot be used here ({error}), so probes run in copies.")
            return None

    def make(self, in_copy: bool = False) -> Worktree:
        project, home = self._project, self._folder / str(next(self._numbers))
        isolation: Isolation
        if self._protected and not in_copy:
            isolation = OverlayIsolation(project, self._ignored, self._protected, home)
        else:
            root = home / "tree" / (project.repository.root.name or "project")
            isolation = CopyIsolation(project, self._frozen_files(), self._usage, home, root)
        run = self._container.run if self._container else None
        return Worktree(isolation, self._ignored.recipe, home, run)
