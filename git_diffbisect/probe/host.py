"""Run probes on this machine, in worktrees that are made when first needed and then reused."""

import threading
from functools import cached_property
from itertools import count
from pathlib import Path

from git_diffbisect.errors import DiffbisectError, RuntimeFault
from git_diffbisect.worktree.disk import is_full
from git_diffbisect.worktree.ignored import take_stock
from git_diffbisect.worktree.job import Ending, Job, Notify, Project, Recipe, Run
from git_diffbisect.worktree.lease import Lease, remove_worktrees
from git_diffbisect.worktree.luggage import Luggage
from git_diffbisect.worktree.surroundings import HostSurroundings
from git_diffbisect.worktree.worktree import Surround, Worktree


class HostBackend:
    def __init__(
        self,
        project: Project,
        recipe: Recipe,
        slots: int,
        notify: Notify,
        surround: Surround = HostSurroundings,
        engine: str | None = None,
        parent: Path | None = None,
    ) -> None:
        self.slots = slots
        self._project, self._recipe = project, recipe
        self._notify, self._surround = notify, surround
        self._belongings = take_stock(project.repository, recipe, notify)
        self._idle: list[Worktree] = []
        self._made: list[Worktree] = []
        self._numbers = count(1)
        self._lock = threading.Lock()
        self._lease = Lease(project.repository, recipe.keep_worktrees, engine, parent)

    def run(self, job: Job, cancel: threading.Event) -> Run:
        try:
            run = self._run(job, cancel)
        except (OSError, DiffbisectError):
            _require_room(self._lease.folder, job.output.parent)
            raise
        if run.code != 0 and run.ending is not Ending.CANCELLED:
            _require_room(self._lease.folder)  # or the journal would keep a failure that is none
        return run

    def _run(self, job: Job, cancel: threading.Event) -> Run:
        worktree = self._borrow(job)
        if cancel.is_set():
            self._idle.append(worktree)
            return Run(Ending.CANCELLED, None, 0.0)
        run = worktree.run(job, cancel)
        if self._recipe.fresh or not worktree.is_sound:
            self._retire(worktree)
        else:
            self._idle.append(worktree)
        return run

    def close(self) -> None:
        self._lease.release()
        for worktree in self._made:
            self._notify(f"Kept the worktree {worktree.root}")

    def _borrow(self, job: Job) -> Worktree:
        with self._lock:
            worktree = self._idle.pop() if self._idle else None
            luggage, home = self._luggage, self._lease.folder / str(next(self._numbers))
        # What --setup made cannot be told from what probes made of it, so it is made again.
        if worktree and job.clean and self._recipe.setup:
            self._retire(worktree)
        elif worktree:
            return worktree
        worktree = Worktree(self._project, self._recipe, luggage, home, self._surround)
        if self._recipe.keep_worktrees:
            self._made.append(worktree)
        return worktree

    @cached_property
    def _luggage(self) -> Luggage:
        root = self._project.repository.root
        return Luggage(root, self._belongings, self._lease.folder / "ignored")

    def _retire(self, worktree: Worktree) -> None:
        if not self._recipe.keep_worktrees:
            remove_worktrees(self._project.repository, worktree.home)


def _require_room(*folders: Path) -> None:
    for folder in filter(is_full, folders):
        raise RuntimeFault(
            "disk-full",
            f"The disk that holds {folder.parent} is full; make room, then add --resume to go on.",
        )
