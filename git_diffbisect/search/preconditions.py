"""Show that full fails and that base passes, before anything is searched."""

from collections.abc import Sequence
from dataclasses import dataclass

from git_diffbisect.failure.results import Test
from git_diffbisect.search.ledger import Ledger
from git_diffbisect.search.model import LogEntry, Outcome, Probe, Purpose, Steps, Verdict
from git_diffbisect.search.rates import runs_to_rule_out
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace


class PreconditionError(Exception):
    """`probe` is the run whose output explains it."""

    def __init__(self, entry: LogEntry) -> None:
        super().__init__()
        self.probe, self.outcome = entry.probe, entry.outcome


class BaseDoesNotPassError(PreconditionError):
    pass


class AlreadyFailingError(BaseDoesNotPassError):
    """Every test that fails on full fails on base too."""

    def __init__(self, entry: LogEntry, tests: Sequence[Test]) -> None:
        super().__init__(entry)
        self.tests = tests


class FullDoesNotFailError(PreconditionError):
    pass


class FullIsFlakyError(PreconditionError):
    pass


@dataclass(frozen=True)
class Ends:
    """The two ends of the search, as they were seen."""

    suspects: Subset  # all that is not kept: base is the candidate with these reverted
    base: Outcome
    failures: tuple[Outcome, ...]  # of full; the last is the one to go by
    full_trace: Trace | None


def full_probe(*, traced: bool = False) -> Probe:
    return Probe(EMPTY, traced=traced, purpose=Purpose.FULL, pass_chance=0.05)


def base_probe(problem: Problem, off: Subset, traced: bool) -> Probe:
    """Base may run far longer than a full that fails at once, but a new test may loop on it."""
    keeps_new_tests = (problem.tests - problem.scripts - problem.keepable[-1]) - off
    return Probe(
        off,
        traced=traced,
        clean=True,
        purpose=Purpose.BASE,
        pass_chance=0.95,
        is_unlike_earlier=not keeps_new_tests,
    )


def first_failure(ledger: Ledger, problem: Problem, settings: Settings) -> Steps[Outcome]:
    """Full goes first, so that its duration gives every later probe a timeout."""
    outcome = yield from ledger.run(full_probe())
    if outcome.timed_out and not settings.hang_can_fail:
        # It was silent for minutes. How long base takes tells whether that is a hang.
        yield from ledger.run(base_probe(problem, problem.regions - problem.keepable[-1], False))
        outcome = yield from ledger.run(full_probe())
    for _ in range(runs_to_rule_out(settings.confidence) if settings.confidence else 0):
        if outcome.verdict is not Verdict.FAIL:
            outcome = yield from ledger.run(full_probe())
    if outcome.verdict is not Verdict.FAIL:
        raise FullDoesNotFailError(ledger.log[-1])
    return outcome


def confirm_failure(
    ledger: Ledger, first: Outcome, settings: Settings
) -> Steps[tuple[tuple[Outcome, ...], Trace | None]]:
    """Rerun full, once with the tracer. Returns its failures, and the trace."""
    failures, trace = [first], None
    if settings.trace:
        traced = yield from ledger.run(full_probe(traced=True))
        trace = traced.trace
        # A tracer can change a verdict, or slow a failure into a timeout.
        if traced.verdict is Verdict.FAIL and traced.timed_out == first.timed_out:
            failures.insert(0, traced)
        elif settings.confidence is None and settings.confirm and not tracer_took_part(traced):
            raise FullIsFlakyError(ledger.log[-2])
    while settings.confidence is None and len(failures) <= settings.confirm:
        failures.append((yield from ledger.run(full_probe())))
        if failures[-1].verdict is not Verdict.FAIL:
            raise FullIsFlakyError(ledger.log[-2])
    return tuple(failures), trace


def passing_base(
    ledger: Ledger, problem: Problem, settings: Settings
) -> Steps[tuple[Subset, Outcome]]:
    """The suspects, which are all but the most that can be kept, and base's outcome."""
    attempts = [(problem.regions - kept, settings.trace) for kept in problem.keepable]
    start = len(ledger.log)
    for suspects, traced in attempts:
        outcome = yield from ledger.run(base_probe(problem, suspects, traced))
        if outcome.verdict is Verdict.PASS:
            return suspects, outcome
        # New tests fail on base far more often than the tracer makes it fail, so this goes last.
        if traced and tracer_took_part(outcome):
            attempts.append((suspects, False))
    raise base_does_not_pass(ledger.log[start:], problem)


def base_does_not_pass(attempts: Sequence[LogEntry], problem: Problem) -> BaseDoesNotPassError:
    """New tests may fail on base by right, and a missing script says nothing of base."""
    telling = [entry for entry in attempts if not entry.probe.off & problem.scripts]
    return BaseDoesNotPassError(telling[-1] if telling else attempts[0])


def trust_base(ledger: Ledger, ends: Ends) -> Steps[None]:
    """One pass says little of a flaky failure. This waits until its rate is better known."""
    base = yield from ledger.ask(Probe(ends.suspects, purpose=Purpose.BASE, pass_chance=0.95))
    if base.verdict is not Verdict.PASS:
        raise BaseDoesNotPassError(ledger.log[-1])


def tracer_took_part(outcome: Outcome) -> bool:
    return bool(outcome.trace and outcome.trace.is_intrusive) or outcome.timed_out
