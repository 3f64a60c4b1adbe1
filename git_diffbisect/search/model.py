"""The values that pass into and out of a search."""

from collections.abc import Generator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol, TypeVar

from git_diffbisect.failure import Failure
from git_diffbisect.failure.results import Focus, Results, Test
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace


class Verdict(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    UNRESOLVED = "UNRESOLVED"


class Purpose(StrEnum):
    BASE = "base"
    FULL = "full"
    NARROW = "narrow"
    WITNESS = "witness"
    CONFIRM = "confirm"

    @property
    def is_precondition(self) -> bool:
        return self in (Purpose.BASE, Purpose.FULL)


@dataclass(frozen=True)
class Criterion:
    """Which tests a probe runs, and which decide its verdict. Only `focus` changes the run."""

    focus: Focus = None
    # These must pass. If there are none, the command must, but for the `ignored` tests.
    tests: tuple[Test, ...] = field(default=(), compare=False)
    ignored: frozenset[Test] = field(default=frozenset(), compare=False)
    # These need not run at all in a candidate that reverts some of `test_code`.
    removable: frozenset[Test] = field(default=frozenset(), compare=False)
    test_code: Subset = field(default=EMPTY, compare=False)


@dataclass(frozen=True)
class Probe:
    """A request for one run. Equal probes are the same run."""

    off: Subset
    attempt: int = 0  # counts the runs of this candidate
    traced: bool = False
    clean: bool = False
    name: str = ""  # of a candidate that is no subset of fixed regions: a digest of its files
    criterion: Criterion | None = None  # None: the runner is not asked about its tests
    purpose: Purpose = field(default=Purpose.NARROW, compare=False)
    pass_chance: float = field(default=0.5, compare=False)  # steers looking ahead
    is_unlike_earlier: bool = field(default=False, compare=False)  # so its duration is unknown
    kept: Subset = field(default=EMPTY, compare=False)  # applied, but not worth a mention
    remark: str = field(default="", compare=False)  # to tell the user first

    @property
    def focus(self) -> Focus:
        return self.criterion.focus if self.criterion else None


@dataclass(frozen=True, eq=False)
class Outcome:
    verdict: Verdict
    exit_code: int | None = None
    reason: str = ""  # why it is UNRESOLVED
    failure: Failure | None = None  # None where no output was read: like any other failure
    timed_out: bool = False
    trace: Trace | None = None
    tests: Results | None = None  # None where it was cut short, or where nothing was run
    left_state: bool = False  # it may have written something that a later run could read
    value: float | None = None  # what it measured, where the failure is a number


T = TypeVar("T")
Steps = Generator[Probe, Outcome, T]


@dataclass(frozen=True)
class LogEntry:
    probe: Probe  # for a memoized entry, the run that it repeats
    outcome: Outcome
    memoized: bool = False
    other_failure: bool = False  # a FAIL, but plainly not full's
    focused: bool = False


class Search(Protocol):
    """Anything that can be driven, resumed and looked ahead of."""

    def steps(self) -> Steps[None]: ...


class Stop(StrEnum):
    """Why a search ended before it was done."""

    PROBES = "max-probes"
    DURATION = "max-duration"
    INTERRUPT = "interrupt"
    FAST = "fast"  # the one quick pass left a cluster
    UNRESOLVED = "unresolved"  # no probe could separate the cluster
    DISAGREEMENT = "disagreement"  # the confirming rerun did not pass


@dataclass(frozen=True)
class Cause:
    culprits: Subset  # its share of the culprits
    witness: Subset
    witness_minimal: bool
    failure: Failure | None
    tests: tuple[Test, ...] = ()  # the broken tests that it explains


@dataclass(frozen=True)
class TestGroups:
    """What became of the tests that failed, with all the changes or with the revert."""

    __test__ = False  # so that runners do not collect this class

    broken: tuple[Test, ...] = ()
    already_failing: tuple[Test, ...] = ()
    never_passed: tuple[Test, ...] = ()
    lost: tuple[Test, ...] = ()  # they pass on full, and need what the revert takes away


@dataclass(frozen=True)
class Finding:
    """What the probes so far have shown. At most one of `culprits` and `cluster` has members."""

    culprits: Subset = EMPTY
    cluster: Subset = EMPTY
    causes: tuple[Cause, ...] = ()
    alternatives: tuple[Subset, ...] = ()  # each was seen to pass when reverted by itself
    kept: Subset = EMPTY
    passes: int = 0  # runs of the whole command that passed with `revert` reverted
    confidence: float | None = None  # with --flaky: that those passes were not luck
    never_passed: Subset = EMPTY  # changed tests, where nothing but reverting them helps
    lost: Subset = EMPTY  # changed tests that cannot stay once the other culprits are reverted
    unproven: Subset = EMPTY  # culprits that only a hint, and no probe, showed to be needed
    tests: TestGroups | None = None  # None where tests cannot be told apart
    was_misled: bool = False  # a probe left state that changed a later one's verdict
    stop: Stop | None = None

    @property
    def revert(self) -> Subset:
        """The smallest set seen to pass. Empty if the search ended before any did."""
        return self.culprits | self.cluster
