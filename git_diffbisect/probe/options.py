"""What the user can say about probes, for `run` and `reduce` alike."""

import re
from dataclasses import dataclass, field

from git_diffbisect.worktree.job import Recipe


@dataclass(frozen=True)
class Oracle:
    """What counts as the failure."""

    match: re.Pattern[str] | None = None
    exit_code: int | None = None
    crash: bool = False
    exit_code_only: bool = False
    aborts: bool = True  # if not, a crash that is not the failure is just UNRESOLVED
    slower: bool = False
    metric: re.Pattern[str] | None = None

    @property
    def measures(self) -> bool:
        """The failure is a number that got worse."""
        return self.slower or self.metric is not None

    @property
    def is_explicit(self) -> bool:
        """The user has said which failure counts, so none is learned."""
        return self.match is not None or self.exit_code is not None or self.crash or self.measures


@dataclass(frozen=True)
class Budget:
    probes: int = 500
    seconds: float | None = None


@dataclass(frozen=True)
class Confinement:
    """What a container is made from, and may use."""

    image: str
    network: str = "none"
    cpus: float | None = None
    memory: str | None = None
    pids: int | None = None


@dataclass(frozen=True)
class Placement:
    """Where probes run."""

    backend: str = "host"
    jobs: int | None = None  # None: as many as the backend suggests
    confinement: Confinement | None = None
    scheduler: str | None = None
    send: tuple[str, ...] = ()  # the ignored paths that workers get


@dataclass(frozen=True)
class Probing:
    recipe: Recipe
    oracle: Oracle = field(default_factory=Oracle)
    budget: Budget = field(default_factory=Budget)
    placement: Placement = field(default_factory=Placement)
    timeout: float | None = None
    resume: bool = False
