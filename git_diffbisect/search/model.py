"""The values that pass into and out of a search."""

from collections.abc import Generator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol, TypeVar

from git_diffbisect.failure import Failure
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
class Probe:
    """A request for one run. Equal probes are the same run."""

    off: Subset
    attempt: int = 0  # counts the runs of this candidate
    traced: bool = False
    clean: bool = False
    name: str = ""  # of a candidate that is no subset of fixed regions: a digest of its files
    purpose: Purpose = field(default=Purpose.NARROW, compare=False)
    pass_chance: float = field(default=0.5, compare=False)  # steers looking ahead


@dataclass(frozen=True, eq=False)
class Outcome:
    verdict: Verdict
    exit_code: int | None = None
    reason: str = ""  # why it is UNRESOLVED
    failure: Failure | None = None  # None where no output was read: like any other failure
    timed_out: bool = False
    trace: Trace | None = None


T = TypeVar("T")
Steps = Generator[Probe, Outcome, T]


@dataclass(frozen=True)
class LogEntry:
    probe: Probe  # for a memoized entry, the run that it repeats
    outcome: Outcome
    memoized: bool = False
    other_failure: bool = False  # a FAIL, but plainly not full's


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


@dataclass(frozen=True)
class Finding:
    """What the probes so far have shown. At most one of `culprits` and `cluster` has members."""

    culprits: Subset = EMPTY
    cluster: Subset = EMPTY
    causes: tuple[Cause, ...] = ()
    alternatives: tuple[Subset, ...] = ()  # each was seen to pass when reverted by itself
    kept: Subset = EMPTY
    passes: int = 0  # runs that passed with `revert` reverted
    confidence: float | None = None  # with --flaky: that those passes were not luck
    never_passed: Subset = EMPTY  # changed tests, where nothing but reverting them helps
    stop: Stop | None = None

    @property
    def revert(self) -> Subset:
        """The smallest set seen to pass. Empty if the search ended before any did."""
        return self.culprits | self.cluster
