"""The values that pass into and out of a search."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Protocol, TypeVar

from git_diffbisect.failure import Comparison, Failure, Likeness
from git_diffbisect.failure.results import Focus, Results, Test
from git_diffbisect.search.parameters import EVEN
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


Compare = Callable[[Failure, Failure], Likeness]
PLAIN_COMPARISON: Compare = Comparison(moving=())


@dataclass(frozen=True)
class Allowances:
    """How a test may count as cured, though it has no pass under its own name."""

    unstable: frozenset[Test] = frozenset()  # the cases that `full` lacks stand in for these
    full: Results | None = None
    # Tests that hold many checks: each with its failure now, and the lesser one that base has.
    partly_failing: tuple[tuple[Test, Failure, Failure], ...] = ()
    compare: Compare = PLAIN_COMPARISON


@dataclass(frozen=True)
class Criterion:
    """How a probe runs the tests, and which of them decide its verdict."""

    focus: Focus = None
    forgiving: bool = False  # a failed test stops neither the runner nor the rest of the command
    # These must pass. If there are none, all must but the `ignored` ones.
    tests: tuple[Test, ...] = field(default=(), compare=False)
    ignored: frozenset[Test] = field(default=frozenset(), compare=False)
    allowances: Allowances = field(default=Allowances(), compare=False)

    @cached_property
    def test_set(self) -> frozenset[Test]:
        return frozenset(self.tests)

    @cached_property
    def focus_set(self) -> frozenset[Test]:
        return frozenset(self.focus or ())


@dataclass(frozen=True)
class Probe:
    """A request for one run. Equal probes are the same run."""

    off: Subset
    attempt: int = 0  # counts the runs of this candidate
    traced: bool = False
    clean: bool = False
    name: str = ""  # of a candidate that is no subset of fixed regions: a digest of its files
    # If set, the candidate is this commit with the `kept` files of full. It lacks `off`, roughly.
    commit: str = ""
    criterion: Criterion | None = None  # None: the runner is not asked about its tests
    in_copy: bool = False  # though the search has overlays
    seed: int = 1  # for a runner that shuffles its tests
    wants_own_packages: bool = field(default=False, compare=False)  # if they can be installed
    purpose: Purpose = field(default=Purpose.NARROW, compare=False)
    pass_chance: float = field(default=EVEN, compare=False)  # steers looking ahead
    is_unlike_earlier: bool = field(default=False, compare=False)  # so its duration is unknown
    kept: Subset = field(default=EMPTY, compare=False)  # applied, but not worth a mention
    remark: str = field(default="", compare=False)  # to tell the user first

    @property
    def focus(self) -> Focus:
        return self.criterion.focus if self.criterion else None

    @property
    def is_forgiving(self) -> bool:
        return bool(self.criterion and self.criterion.forgiving)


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
    is_shuffled: bool = False  # the runner took its order from the probe's seed
    stopped_early: bool = False  # the runner gave up at a failed test
    advice: str = ""  # for the user, if this is the first run


T = TypeVar("T")
Steps = Generator[Probe, Outcome, T]


def relayed(steps: Steps[T], answer: Callable[[Probe], Steps[Outcome]]) -> Steps[T]:
    """Run `steps`, with each of its probes put to `answer`, which may ask for other probes."""
    try:
        probe = next(steps)
        while True:
            probe = steps.send((yield from answer(probe)))
    except StopIteration as end:
        result: T = end.value
        return result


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
    NEVER_PASSED = "never-passed"  # the tests that fail are new, and no revert cured one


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
    flaky: tuple[Test, ...] = ()
    # From the run of the whole command with the revert. None if there was no such run.
    still_failing: tuple[Test, ...] | None = None
    not_run: tuple[Test, ...] = ()  # though they pass on full, and are not lost
    stopped_early: bool = False  # so there may be tests that no probe ever ran
    from_record: bool = False  # the whole command never ran on full, so `broken` may lack some


@dataclass(frozen=True)
class Finding:
    """What the probes so far have shown. At most one of `culprits` and `cluster` has members."""

    culprits: Subset = EMPTY
    cluster: Subset = EMPTY
    causes: tuple[Cause, ...] = ()
    leads: tuple[Cause, ...] = ()  # with a cluster: each cured one failure, after those before it
    alternatives: tuple[Subset, ...] = ()  # each was seen to pass when reverted by itself
    kept: Subset = EMPTY
    passes: int = 0  # runs of the whole command that passed with `revert` reverted
    confidence: float | None = None  # with --flaky: that those passes did not come by chance
    never_passed: Subset = EMPTY  # by the exit code alone: the culprits, if all are changed tests
    lost: Subset = EMPTY  # changed tests that would keep others from loading after the revert
    unproven: Subset = EMPTY  # of the revert: no probe showed that it needs them
    tests: TestGroups | None = None  # None where tests cannot be told apart
    trace: Trace | None = None  # of the broken tests on full
    was_misled: bool = False  # a probe left state that changed a later one's verdict
    stop: Stop | None = None

    @property
    def revert(self) -> Subset:
        """The smallest set seen to pass. Empty if the search ended before any did."""
        return self.culprits | self.cluster

    def unconfirmed(self) -> "Finding":
        return replace(self, culprits=EMPTY, cluster=self.revert, causes=(), alternatives=())


class DiffSearch(Search, Protocol):
    """An investigation, or one that is wrapped so that it answers another question."""

    def finding(self, stop: Stop | None = None) -> Finding: ...

    def log(self) -> list[LogEntry]: ...
