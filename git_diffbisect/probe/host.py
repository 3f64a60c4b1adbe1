"""Run probes on this machine, in worktrees that are made when first needed and then reused."""

import os
import shlex
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from git_diffbisect.errors import DiffbisectError, RuntimeFault
from git_diffbisect.worktree.copying import TooMuchToCopyError
from git_diffbisect.worktree.disk import is_full, make_folder, remove
from git_diffbisect.worktree.ignored import IgnoredFiles
from git_diffbisect.worktree.job import Ending, Job, Notify, Project, Run
from git_diffbisect.worktree.lease import Lease
from git_diffbisect.worktree.maker import Container, WorktreeMaker
from git_diffbisect.worktree.repository import link_to
from git_diffbisect.worktree.worktree import Worktree

_MOST_TRIES = 3


class HostBackend:
    def __init__(
        self,
        project: Project,
        ignored: IgnoredFiles,
        slots: int,
        notify: Notify,
        container: Container | None = None,
        parent: Path | None = None,
    ) -> None:
        self.slots = slots
        self._project, self._recipe, self._notify = project, ignored.recipe, notify
        # By whether they are copies, and whether they have packages of their own.
        self._idle = defaultdict[tuple[bool, bool], list[Worktree]](list)
        self._untold = threading.Semaphore()  # a write that is thrown away is told of once
        self._kept: list[Worktree] = []
        engine = container.engine if container else None
        self._lease = Lease(project.repository, self._recipe.keep_worktrees, engine, parent)
        try:
            if project.is_snapshot:
                self._lease.protect(project.commit)
            self._maker = WorktreeMaker(project, ignored, self._lease.folder, notify, container)
        except BaseException:
            self._lease.release()
            remove(self._lease.folder)
            raise
        self.isolation = self._maker.isolation

    def run(self, job: Job, cancel: threading.Event) -> Run:
        try:
            run = self._run(job, cancel)
        except TooMuchToCopyError as error:
            if not job.in_copy:
                raise
            return Run(Ending.LOST, None, 0.0, error.message, left_state=False)
        except (OSError, DiffbisectError):
            _require_room(self._lease.folder, job.output.parent)
            raise
        if run.code != 0 and run.ending is not Ending.CANCELLED:
            _require_room(self._lease.folder)  # or the journal would keep a failure that is none
        return run

    def _run(self, job: Job, cancel: threading.Event) -> Run:
        idle = self._idle[job.in_copy, bool(job.packages and job.packages.installs)]
        worktree = self._borrow(idle, job.in_copy)
        if cancel.is_set():
            idle.append(worktree)
            return Run(Ending.CANCELLED, None, 0.0)
        run = self._undisturbed(worktree, job, cancel)
        place = None if job.packages else worktree.isolation.discarded()
        if place and self._untold.acquire(blocking=False):
            folder = next(filter(os.path.isdir, place.parents))
            self._notify(
                f"A probe changed {place}. That is thrown away, as is all that probes write to "
                f"your files; to keep it, add --link {shlex.quote(str(folder))}"
            )
        if worktree.is_sound and not self._recipe.fresh:
            idle.append(worktree)
        elif not self._recipe.keep_worktrees:
            remove(worktree.home)
        return run

    def _undisturbed(self, worktree: Worktree, job: Job, cancel: threading.Event) -> Run:
        """A run is repeated if the user saved a new file during it, which it may have seen."""
        for _ in range(_MOST_TRIES):
            run = worktree.run(job, cancel)
            if (
                cancel.is_set()
                or not worktree.is_sound
                or not (path := worktree.isolation.intruder())
            ):
                return run
            job = replace(job, clean=True)
        reason = f"New files such as {path} keep coming to the checkout; use --isolation copy."
        return Run(Ending.LOST, None, run.seconds, reason)

    def _borrow(self, idle: list[Worktree], in_copy: bool) -> Worktree:
        with suppress(IndexError):
            return idle.pop()
        worktree = self._maker.make(in_copy)
        if self._recipe.keep_worktrees:
            self._kept.append(worktree)
        return worktree

    def close(self) -> None:
        self._lease.release()
        for root in (worktree.isolation.checkout.root for worktree in self._kept):
            make_folder(root)
            linked = link_to(self._project.repository, root, self._project.commit)
            linked.run("-c", "core.sparseCheckout=false", "read-tree", "HEAD")
            self._notify(f"Kept the worktree {root}")


def _require_room(*folders: Path) -> None:
    for folder in filter(is_full, folders):
        raise RuntimeFault(
            "disk-full",
            f"The disk that holds {folder.parent} is full; make room, then add --resume to go on.",
        )
