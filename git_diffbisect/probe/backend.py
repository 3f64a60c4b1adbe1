"""The seam between deciding what to probe and running it somewhere."""

import threading
from typing import Protocol

from git_diffbisect.worktree.job import Job, Run


class Backend(Protocol):
    """A place where probes run. `run` is called from up to `slots` threads at once."""

    @property
    def slots(self) -> int: ...

    def run(self, job: Job, cancel: threading.Event) -> Run:
        """Run one job. Setting `cancel` ends its processes and makes this return promptly."""

    def close(self) -> None:
        """Leave no process and no worktree behind, bar those that the user asked to keep."""
