"""Learn which failure a reduction must keep, and recognise it in later runs."""

import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace

from git_diffbisect.errors import Refusal
from git_diffbisect.failure import Comparison, Failure, Likeness
from git_diffbisect.probe.driver import Driver, Observer
from git_diffbisect.probe.options import Oracle, Probing
from git_diffbisect.probe.timeouts import Timeouts
from git_diffbisect.search.model import LogEntry, Outcome, Probe, Steps, Stop, Verdict
from git_diffbisect.search.preconditions import (
    FullDoesNotFailError,
    FullIsFlakyError,
    PreconditionError,
    full_probe,
)

IsSame = Callable[[Outcome], bool]

STEADY_RUNS = 2  # the second shows what in the output is noise
_NOT_LAUNCHED = (126, 127)


class SameFailure:
    """Tells whether a run failed as the reference runs did.

    It is stricter than the search, because no passing run proves a reduction right. `references`
    are failures of one tree, and what differs between them is noise. `moving` are the files that
    may be edited, whose line numbers are therefore ignored.
    """

    def __init__(
        self, oracle: Oracle, moving: Container[str], references: Sequence[Outcome]
    ) -> None:
        self._oracle, self._references = oracle, references
        self._failures = [outcome.failure for outcome in references if outcome.failure]
        self._compare = Comparison(moving, self._failures)

    @property
    def is_noisy(self) -> bool:
        return len({failure.excerpt for failure in self._failures}) > 1

    def __call__(self, seen: Outcome) -> bool:
        if self._references[0].timed_out:
            return seen.timed_out
        if seen.verdict is not Verdict.FAIL:
            return False
        # A guess, made to look ahead, has no exit code.
        if self._oracle.is_explicit or seen.exit_code is None:
            return True
        if seen.exit_code not in {reference.exit_code for reference in self._references}:
            return False
        return seen.failure is None or any(self._same(f, seen.failure) for f in self._failures)

    def _same(self, reference: Failure, seen: Failure) -> bool:
        if {self._compare(reference, seen), self._compare(seen, reference)} != {Likeness.SAME}:
            return False
        if _origins(seen) not in map(_origins, self._failures):
            return False
        if reference.faults or reference.complaints:
            return True
        # Nothing reads like an error, so go by the last words, where those are steady.
        endings = set(map(_last_line, self._failures))
        return len(endings) > 1 or _last_line(seen) in endings


def _origins(failure: Failure) -> set[tuple[str, str]]:
    """The project's innermost function in each stack, which a message alone does not tell."""
    stacks = ([frame for frame in fault.frames if frame.in_project] for fault in failure.faults)
    # Compilers number their closures.
    return {(own[-1].path, re.sub(r"\d+", "", own[-1].function)) for own in stacks if own}


def _last_line(failure: Failure) -> str:
    return failure.excerpt.rpartition("\n")[2]


@dataclass
class RepeatedRuns:
    """Run one tree until `wanted` runs have failed, or `limit` runs are made."""

    name: str
    has_failed: IsSame
    wanted: int
    limit: int
    traced: bool = False
    runs: list[LogEntry] = field(default_factory=list)

    @property
    def failures(self) -> list[LogEntry]:
        return [entry for entry in self.runs if self.has_failed(entry.outcome)]

    def steps(self) -> Steps[None]:
        while len(self.failures) < self.wanted and len(self.runs) < self.limit:
            probe = replace(full_probe(traced=self.traced), name=self.name, attempt=len(self.runs))
            self.runs.append(LogEntry(probe, (yield probe)))


@dataclass(frozen=True)
class Baseline:
    """What the first runs of the whole source showed."""

    is_same: SameFailure
    summary: str
    is_flaky: bool
    timeout: float | None


def learn_failure(
    driver: Driver, name: str, moving: Container[str], options: Probing, chances: int
) -> Baseline:
    """Run the tree `name` up to `chances` times. Raises PreconditionError, as a search does."""
    hang_can_fail = options.timeout is not None and not options.oracle.is_explicit

    def has_failed(outcome: Outcome) -> bool:
        return outcome.verdict is Verdict.FAIL or (hang_can_fail and outcome.timed_out)

    # Where a failure may be flaky, more runs show whether it is.
    wanted = STEADY_RUNS if chances == STEADY_RUNS else 2 * STEADY_RUNS
    reruns, stop = driver.drive(lambda: RepeatedRuns(name, has_failed, wanted, chances))
    failures = [entry.outcome for entry in reruns.failures]
    if stop is Stop.INTERRUPT and not failures:
        raise KeyboardInterrupt
    if not reruns.runs:
        raise Refusal(
            "budget-spent", "The budget ran out before the first run had ended; raise it."
        )
    try:
        _require_failure(reruns, driver, options.oracle, twice=not stop and chances == STEADY_RUNS)
    except (PreconditionError, Refusal):
        driver.journal.rewind(0)  # once the cause is fixed, these verdicts are stale
        raise
    timeouts = Timeouts(options.timeout)
    for entry in reruns.runs:
        timeouts.learn(entry.probe, driver.run_of(entry.probe))
    return Baseline(
        SameFailure(options.oracle, moving, failures),
        summary=summary_of(failures[0]),
        is_flaky=len(failures) < len(reruns.runs),
        timeout=timeouts.limits(reruns.runs[0].probe).total,
    )


def _require_failure(reruns: RepeatedRuns, driver: Driver, oracle: Oracle, twice: bool) -> None:
    last = reruns.runs[-1]
    # A search finds this out from base. Here an empty tree would fail in the same way.
    if last.outcome.exit_code in _NOT_LAUNCHED and not oracle.is_explicit:
        raise Refusal(
            "command-not-found",
            f"The command exits {last.outcome.exit_code}, so it or a program that it runs was not "
            "found; check its spelling. If that is the failure, add --exit-code.",
            driver.run_of(last.probe).output,
        )
    if not reruns.failures:
        raise FullDoesNotFailError(last)
    if twice and len(reruns.failures) < STEADY_RUNS:
        raise FullIsFlakyError(reruns.failures[0])


def summary_of(outcome: Outcome) -> str:
    if outcome.failure:
        return outcome.failure.summary
    return outcome.reason or f"exit code {outcome.exit_code}"


@dataclass
class OtherFailureLabels:
    """Passes progress on, and labels each failure that is not the one being kept."""

    observer: Observer
    is_same: IsSame | None = None  # until the failure is learned

    def note(self, message: str) -> None:
        self.observer.note(message)

    def waiting(self, probe: Probe) -> None:
        self.observer.waiting(probe)

    def answered(self, probe: Probe, outcome: Outcome, seconds: float) -> None:
        if outcome.verdict is Verdict.FAIL and self.is_same and not self.is_same(outcome):
            outcome = replace(outcome, reason=f"another failure: {summary_of(outcome)}")
        self.observer.answered(probe, outcome, seconds)
