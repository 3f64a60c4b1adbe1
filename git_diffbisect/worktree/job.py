"""What a worktree is asked to run, and what it answers."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from git_diffbisect.ecosystems.projects import PackageProject
from git_diffbisect.ecosystems.upgrades import Installation, Workplace
from git_diffbisect.failure.results import Focus, Result
from git_diffbisect.files import Overlay
from git_diffbisect.git import Repository
from git_diffbisect.git.status import GitStatus
from git_diffbisect.trace import Trace

# Tells the user one line about what is going on.
Notify = Callable[[str], None]


@dataclass(frozen=True)
class Project:
    """What every probe of one search starts from."""

    repository: Repository  # its root supplies the ignored files; its prefix is the start folder
    commit: str  # full, frozen
    is_snapshot: bool = False  # the commit was made for this search, and no ref leads to it
    # On another machine: the path of the user's checkout, to which installed packages may lead.
    origin: Path | None = None
    status: GitStatus | None = None  # None: as in a checkout of the commit


@dataclass(frozen=True)
class Recipe:
    """How the user wants each probe made."""

    command: tuple[str, ...]
    setup: str | None = None
    build: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    link: tuple[str, ...] = ()  # ignored or outside paths, from the root
    without: tuple[str, ...] = ()
    max_copy: int = 2 * 2**30  # bytes of ignored files
    warms_up: bool = False  # the run that counts follows one that fills the command's caches
    fresh: bool = False
    keep_worktrees: bool = False
    isolation: str = "copy"  # or "overlay", or "auto" for overlay where the system allows it

    def shared_outside(self, checkout: Path) -> tuple[Path, ...]:
        """The real places outside the checkout that `link` leads to."""
        places = (Path(os.path.realpath(checkout / path)) for path in self.link)
        return tuple(p for p in places if os.path.exists(p) and not p.is_relative_to(checkout))


@dataclass(frozen=True)
class PackageWork:
    """What a package manager does before a probe."""

    reverted: Mapping[PackageProject, frozenset[str]]  # the packages at their old versions
    text: Overlay  # the candidate, but for those
    installs: bool  # if not, it only writes lockfiles
    # One more step in a project's folder, after any --build.
    afterwards: tuple[PackageProject, Callable[[Workplace], Installation]] | None = None
    is_all: bool = False  # no test follows that step


@dataclass(frozen=True)
class Job:
    """One run of the command on one candidate."""

    overlay: Overlay
    output: Path  # where the command's output is kept for the user
    timeout: float | None = None  # seconds, for the command alone
    clean: bool = False  # no earlier probe may have any influence on it
    trace: frozenset[str] | None = None  # note the files used, and the lines run in these
    reads_tests: bool = False  # ask the runner for each test's result
    focus: Focus = None
    forgiving: bool = False  # see `runners.Plan`, also for the seed
    seed: int = 1
    in_copy: bool = False  # whatever the recipe's isolation is
    silence: float | None = None  # it times out if it prints nothing for this many seconds
    repetition: float | None = None  # or only repeats itself for this many
    packages: PackageWork | None = None


class Ending(StrEnum):
    EXITED = "exited"
    SIGNALLED = "signalled"
    TIMED_OUT = "timed-out"
    SETUP_FAILED = "setup-failed"
    BUILD_FAILED = "build-failed"
    NOT_INSTALLED = "not-installed"  # the candidate's packages do not fit together
    LOST = "lost"  # the backend's own trouble, such as a memory limit: it says nothing of the test
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Run:
    """What happened, not yet judged."""

    ending: Ending
    code: int | None  # the exit code, or the signal's number
    seconds: float
    # The head and tail of stdout and stderr. Paths into the worktree start at its root and the
    # probe's temporary folder reads $TMPDIR, so the text is the same wherever the probe ran.
    output: str = ""
    trace: Trace | None = None
    results: tuple[Result, ...] = ()  # one for each test that ran, if they were asked for
    left_state: bool = True  # it may have written something that a later probe could read
    is_shuffled: bool = False  # the runner took the job's seed
