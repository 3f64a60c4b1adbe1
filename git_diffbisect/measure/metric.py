"""What a search for a worse number has measured."""

from dataclasses import dataclass

from git_diffbisect.search.model import Finding
from git_diffbisect.subset import Subset


@dataclass(frozen=True)
class Level:
    """What one candidate measures."""

    mean: float
    spread: float  # the standard deviation of its runs
    runs: int


@dataclass(frozen=True)
class Share:
    """What a culprit adds to the candidate in which the others are reverted."""

    culprit: Subset
    cost: float
    fraction: float  # of the difference between base and full


@dataclass(frozen=True)
class Metric:
    base: Level
    full: Level
    reverted: Level | None
    threshold: float  # a candidate fails if it lies on full's side of this
    shares: tuple[Share, ...] = ()
    drifted: bool = False  # so the levels are corrected for the machine's speed at each run


@dataclass(frozen=True, kw_only=True)
class MeasuredFinding(Finding):
    metric: Metric
