"""What the user can tell a search."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from git_diffbisect.failure.results import Test
from git_diffbisect.search.model import PLAIN_COMPARISON, Compare, Outcome
from git_diffbisect.search.parameters import Parameters
from git_diffbisect.search.shortcuts import NO_LADDER, Shortcuts
from git_diffbisect.subset import EMPTY, Subset


class Effort(StrEnum):
    FAST = "fast"
    DEFAULT = "default"
    MINIMAL = "minimal"


@dataclass(frozen=True)
class Settings:
    effort: Effort = Effort.DEFAULT
    confirm: int = 1
    lines: bool | None = False  # go on inside every culprit, inside none, or (None) the large ones
    confidence: float | None = None  # set when the failure is flaky
    trace: bool = False
    hang_can_fail: bool = False  # the user gave the timeout
    reads_tests: bool = False  # judge test by test, where the runner allows it
    focus: bool = True
    base_first: bool = False  # a person needs no timeout, and learns most from seeing base first
    parameters: Parameters = field(default_factory=Parameters)
    shortcuts: Shortcuts = NO_LADDER

    @property
    def can_start_from_record(self) -> bool:
        return self.reads_tests and self.focus and self.confidence is None

    @property
    def patience(self) -> int:
        """How many unclear probes in a row the search puts up with."""
        usual, fast = self.parameters.unclear_probes, self.parameters.unclear_probes_if_fast
        return {Effort.FAST: fast, Effort.DEFAULT: usual, Effort.MINIMAL: sys.maxsize}[self.effort]

    @property
    def stall(self) -> int | None:
        """How many probes may teach nothing, while the answer is large. A flaky test needs many."""
        has_no_limit = self.confidence or self.effort is Effort.MINIMAL
        return None if has_no_limit else self.parameters.idle_probes


@dataclass(frozen=True)
class Problem:
    regions: Subset
    # Ways to choose what stays applied in every probe. The first under which base passes holds.
    keepable: tuple[Subset, ...] = (EMPTY,)
    tests: Subset = EMPTY
    scripts: Subset = EMPTY  # without these the command cannot even start
    answers: Mapping[Subset, Outcome] = field(default_factory=dict)  # from a manual search
    compare: Compare = PLAIN_COMPARISON
    recorded: tuple[Test, ...] = ()  # they are said to have failed on full
    preview: Callable[[Subset], str] = lambda revert: ""  # words a revert that is not confirmed yet
    prebuilt: frozenset[str] = frozenset()  # changed sources of a library that was built in place
