"""The short cuts that make a search quick, and which to give up when evidence speaks against it.

Code that sees such evidence only names its reason. `_STEPS` says what is tried next, and
ladder.py starts the search again.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto


class Shortcut(Enum):
    """Each comment says what takes its place."""

    RECORD = auto()  # the whole command shows which tests fail on full
    SINGLE_TESTS = auto()  # a test runs with the rest of its file
    FOCUS = auto()  # it runs with all the others
    FULL_NAMES = auto()  # it is known by the test that encloses it
    ONE_RUN = auto()  # it is flaky, and decides nothing
    ONE_ORDER = auto()  # the runner shuffles with another seed
    KEPT_TESTS = auto()  # fewer changed tests stay applied
    EARLIER_VERDICTS = auto()  # candidates are judged by a new threshold
    TEST_RESULTS = auto()  # the exit code and the failure's signature decide
    SIGNATURES = auto()  # any failure is the failure
    WARM_PROBES = auto()  # each starts from clean state
    OVERLAYS = auto()  # copies
    DRAFT_LOCKFILES = auto()  # the package manager writes them
    INSTALLED_PACKAGES = auto()  # each probe installs its own
    INSTALLED_FOR_FULL = auto()  # and so does full


class Reason(Enum):
    """What was seen."""

    FULL_PASSES = auto()
    BASE_FAILS = auto()
    FULL_CANNOT_RUN = auto()
    NO_DIFFERENCE = auto()  # between the numbers of base and full
    DIFFERS_WHEN_FOCUSED = auto()
    RECORDED_TEST_DIFFERS = auto()  # on base, between a focused run and a whole one
    NAME_IS_MISSING = auto()
    RUNS_DISAGREE = auto()
    PASSES_WHEN_SHUFFLED = auto()
    PASSES_ON_EXACT_BASE = auto()  # a test that failed there with the short cuts
    PASSES_IN_A_COPY = auto()
    PASSES_WITH_KEPT_TESTS = auto()
    VERDICT_IS_OVERTURNED = auto()
    NO_VERDICT = auto()
    ONLY_OTHER_FAILURES = auto()
    CLEAN_RUN_DISAGREES = auto()
    LOCKFILE_IS_A_DRAFT = auto()
    PACKAGES_HIDE_THE_CHANGE = auto()
    NO_FAILURE_AFTER_INSTALL = auto()


_S = Shortcut
# For each reason, the steps to try in turn. A step gives up one short cut or several.
_STEPS: dict[Reason, list[set[Shortcut]]] = {
    Reason.FULL_PASSES: [{_S.INSTALLED_PACKAGES, _S.INSTALLED_FOR_FULL}, {_S.OVERLAYS}],
    Reason.BASE_FAILS: [
        {_S.INSTALLED_PACKAGES},
        {_S.OVERLAYS},
        {_S.INSTALLED_PACKAGES, _S.OVERLAYS},
    ],
    Reason.NO_DIFFERENCE: [{_S.INSTALLED_PACKAGES, _S.INSTALLED_FOR_FULL}],
    Reason.FULL_CANNOT_RUN: [{_S.OVERLAYS}],
    Reason.DIFFERS_WHEN_FOCUSED: [{_S.SINGLE_TESTS}, {_S.FOCUS}],
    Reason.RECORDED_TEST_DIFFERS: [{_S.RECORD}],
    Reason.NAME_IS_MISSING: [{_S.FULL_NAMES}],
    Reason.RUNS_DISAGREE: [{_S.ONE_RUN}],
    Reason.PASSES_WHEN_SHUFFLED: [{_S.ONE_ORDER}],
    Reason.PASSES_ON_EXACT_BASE: [
        {_S.INSTALLED_PACKAGES},
        {_S.SINGLE_TESTS},
        {_S.OVERLAYS},
        {_S.FOCUS},
        {_S.INSTALLED_PACKAGES, _S.OVERLAYS, _S.FOCUS},
    ],
    Reason.PASSES_IN_A_COPY: [{_S.OVERLAYS}],
    Reason.PASSES_WITH_KEPT_TESTS: [{_S.KEPT_TESTS}],
    Reason.VERDICT_IS_OVERTURNED: [{_S.EARLIER_VERDICTS}],
    Reason.NO_VERDICT: [{_S.TEST_RESULTS}],
    Reason.ONLY_OTHER_FAILURES: [{_S.SIGNATURES}],
    Reason.CLEAN_RUN_DISAGREES: [{_S.WARM_PROBES}],
    Reason.LOCKFILE_IS_A_DRAFT: [{_S.DRAFT_LOCKFILES}],
    Reason.PACKAGES_HIDE_THE_CHANGE: [{_S.INSTALLED_PACKAGES}],
    Reason.NO_FAILURE_AFTER_INSTALL: [{_S.INSTALLED_FOR_FULL}],
}
# These are given up only for the subjects of a step: some tests, or one seed, say.
_BY_SUBJECT = {_S.SINGLE_TESTS, _S.FOCUS, _S.FULL_NAMES, _S.ONE_RUN}
_BY_SUBJECT |= {_S.ONE_ORDER, _S.KEPT_TESTS, _S.EARLIER_VERDICTS}
# Whether a search takes the others depends on the system, the diff and the options.
ALWAYS_TAKEN = frozenset([*_BY_SUBJECT, _S.RECORD, _S.TEST_RESULTS, _S.SIGNATURES, _S.WARM_PROBES])


class ContradictionError(Exception):
    """The evidence speaks against some short cut."""

    def __init__(self, reason: Reason | None, subjects: Iterable[Hashable] = ()) -> None:
        super().__init__()
        self.reason, self.subjects = reason, frozenset(subjects)


@dataclass(frozen=True)
class Step:
    reason: Reason
    subjects: frozenset[Hashable]
    given_up: frozenset[Shortcut]


@dataclass(frozen=True)
class Shortcuts:
    """Where a search stands on the ladder."""

    available: frozenset[Shortcut] = frozenset()  # those that a ladder can give up
    steps: tuple[Step, ...] = ()
    undone: frozenset[Step] = frozenset()  # they changed nothing

    def takes(self, shortcut: Shortcut, subject: Hashable = None) -> bool:
        return shortcut in self.available and not self.gave_up(shortcut, subject)

    def gave_up(self, shortcut: Shortcut, subject: Hashable = None) -> bool:
        return any(
            shortcut in step.given_up and (shortcut not in _BY_SUBJECT or subject in step.subjects)
            for step in self.steps
        )

    def times(self, shortcut: Shortcut) -> int:
        """In how many steps it was given up."""
        return sum(shortcut in step.given_up for step in self.steps)

    def contradict(self, reason: Reason, subjects: Iterable[Hashable] = ()) -> None:
        """Start the search again, one step down. Returns only if this reason has no step left."""
        contradiction = ContradictionError(reason, subjects)
        if self.after(contradiction):
            raise contradiction

    def after(self, seen: ContradictionError) -> "Shortcuts | None":
        """One step down. If the last step was for the very same evidence, it is taken back."""
        if seen.reason is None:
            return None
        now = self
        for last in self.steps[-1:]:
            if (last.reason, last.subjects) == (seen.reason, seen.subjects):
                now = replace(self, steps=self.steps[:-1], undone=self.undone | {last})
        subjects = seen.subjects or {None}
        for shortcuts in _STEPS[seen.reason]:
            taken = frozenset(s for s in shortcuts if any(now.takes(s, each) for each in subjects))
            step = Step(seen.reason, seen.subjects, taken)
            if taken and step not in now.undone:
                return replace(now, steps=(*now.steps, step))
        return None


NO_LADDER = Shortcuts()
