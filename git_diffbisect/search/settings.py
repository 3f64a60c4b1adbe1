"""What the user can tell a search."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from git_diffbisect.search.model import Outcome
from git_diffbisect.subset import EMPTY, Subset


class Effort(StrEnum):
    FAST = "fast"
    DEFAULT = "default"
    MINIMAL = "minimal"


@dataclass(frozen=True)
class Settings:
    effort: Effort = Effort.DEFAULT
    confirm: int = 1
    lines: bool = False
    confidence: float | None = None  # set when the failure is flaky
    trace: bool = False
    hang_can_fail: bool = False  # the user gave the timeout


@dataclass(frozen=True)
class Problem:
    regions: Subset
    # Ways to choose what stays applied in every probe. The first under which base passes holds.
    keepable: tuple[Subset, ...] = (EMPTY,)
    tests: Subset = EMPTY
    scripts: Subset = EMPTY  # without these the command cannot even start
    answers: Mapping[Subset, Outcome] = field(default_factory=dict)  # from a manual search
