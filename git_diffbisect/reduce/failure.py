"""Learn which failure a reduction must keep, and recognise it in later runs."""

import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace

from git_diffbisect.errors import Refusal
from git_diffbisect.failure import Comparison, Failure, Likeness
from git_diffbisect.probe.driver import Driver, Observer
from git_diffbisect.probe.options import Oracle, Probing
from git_diffbisect.probe.timeouts import Timeouts
from git_diffbisect.search.model import Outcome, Probe, Purpose, Steps, Stop, Verdict
from git_diffbisect.subset import EMPTY

IsSame = Callable[[Outcome], bool]

_WANTED = 2  # the second shows what in the output is noise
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

    first: Probe
    has_failed: IsSame
    wanted: int
    limit: int
    runs: list[tuple[Probe, Outcome]] = field(default_factory=list)

    @property
    def failures(self) -> list[tuple[Probe, Outcome]]:
        return [(probe, outcome) for probe, outcome in self.runs if self.has_failed(outcome)]

    def steps(self) -> Steps[None]:
        first = self.first
        while len(self.failures) < self.wanted and len(self.runs) < self.limit:
            attempt = first.attempt + len(self.runs)
            probe = replace(first, attempt=attempt, purpose=Purpose.FULL, pass_chance=0.05)
            self.runs.append((probe, (yield probe)))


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
    hang_can_fail = options.timeout is not None and not options.oracle.is_explicit

    def has_failed(outcome: Outcome) -> bool:
        return outcome.verdict is Verdict.FAIL or (hang_can_fail and outcome.timed_out)

    first = Probe(EMPTY, name=name)
    # Where a failure may be flaky, more runs show whether it is.
    wanted = _WANTED if chances == _WANTED else 2 * _WANTED
    reruns, stop = driver.drive(lambda: RepeatedRuns(first, has_failed, wanted, chances))
    failures = [outcome for _, outcome in reruns.failures]
    if stop is Stop.INTERRUPT and not failures:
        raise KeyboardInterrupt
    if refusal := _objection(reruns, options, is_whole=not stop, allows_flaky=chances > _WANTED):
        driver.journal.rewind(0)  # once the cause is mended, these verdicts are stale
        output = driver.run_of(reruns.runs[-1][0]).output if reruns.runs else ""
        raise Refusal(*refusal, output)
    timeouts = Timeouts(options.timeout)
    for probe, _ in reruns.runs:
        timeouts.learn(probe, driver.run_of(probe))
    return Baseline(
        SameFailure(options.oracle, moving, failures),
        summary=summary_of(failures[0]),
        is_flaky=len(failures) < len(reruns.runs),
        timeout=timeouts.limits(reruns.runs[0][0]).total,
    )


def summary_of(outcome: Outcome) -> str:
    if outcome.failure:
        return outcome.failure.summary
    return outcome.reason or f"exit code {outcome.exit_code}"


def _objection(
    reruns: RepeatedRuns, options: Probing, *, is_whole: bool, allows_flaky: bool
) -> tuple[str, str] | None:
    if not reruns.runs:
        return "budget-spent", "The budget ran out before the first run had ended; raise it."
    _, last = reruns.runs[-1]
    if last.exit_code in _NOT_LAUNCHED and not options.oracle.is_explicit:
        return "command-not-found", (
            f"The command exits {last.exit_code}, so it or a program that it runs was not found; "
            "check its spelling. If that is the failure, add --exit-code."
        )
    if not reruns.failures:
        seen = f"is UNRESOLVED ({last.reason})" if last.reason else "passes"
        return "source-does-not-fail", (
            f"The command {seen} in a copy of the source, so there is no failure to keep. It "
            "starts at the root of SOURCE. For a flaky failure, add --holdout-runs."
        )
    if is_whole and not allows_flaky and len(reruns.failures) < _WANTED:
        return "flaky", (
            "The command failed in only one of two runs. To reduce a flaky failure, add "
            "--holdout-runs N --min-holdout-rate R."
        )
    return None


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
