"""Show that full fails and that base passes, before anything is searched."""

from collections.abc import Sequence
from dataclasses import dataclass

from git_diffbisect.failure import Likeness
from git_diffbisect.failure.results import Test
from git_diffbisect.search.ledger import Ledger
from git_diffbisect.search.model import LogEntry, Outcome, Probe, Purpose, Steps, Verdict
from git_diffbisect.search.parameters import MOST_ORDERS, NEARLY_NEVER, NEARLY_SURE
from git_diffbisect.search.rates import runs_to_rule_out
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.search.shortcuts import ContradictionError, Reason, Shortcut
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace


class PreconditionError(ContradictionError):
    """The user sees it if no step of the ladder helps. `probe` is the run that explains it."""

    def __init__(self, entry: LogEntry, reason: Reason | None = None) -> None:
        super().__init__(None if entry.outcome.timed_out else reason)
        self.probe, self.outcome = entry.probe, entry.outcome


class BaseDoesNotPassError(PreconditionError):
    def __init__(self, entry: LogEntry) -> None:
        super().__init__(entry, Reason.BASE_FAILS)


class AlreadyFailingError(BaseDoesNotPassError):
    """Every test that fails on full fails on base too, with no short cut taken."""

    def __init__(self, entry: LogEntry, tests: Sequence[Test]) -> None:
        super().__init__(entry)
        self.tests, self.reason = tests, None


class NotRebuiltError(BaseDoesNotPassError):
    """Base fails as full does, and nothing read the compiled sources in which they differ."""

    def __init__(self, entry: LogEntry) -> None:
        super().__init__(entry)
        self.reason = None


class FullDoesNotFailError(PreconditionError):
    def __init__(self, entry: LogEntry) -> None:
        passes = entry.outcome.verdict is Verdict.PASS
        super().__init__(entry, Reason.FULL_PASSES if passes else Reason.FULL_CANNOT_RUN)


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
    return Probe(EMPTY, traced=traced, purpose=Purpose.FULL, pass_chance=NEARLY_NEVER)


def base_probe(problem: Problem, off: Subset, traced: bool) -> Probe:
    """Base may run far longer than a full that fails at once, but a new test may loop on it."""
    keeps_new_tests = (problem.tests - problem.scripts - problem.keepable[-1]) - off
    return Probe(
        off,
        traced=traced,
        clean=True,
        purpose=Purpose.BASE,
        pass_chance=NEARLY_SURE,
        is_unlike_earlier=not keeps_new_tests,
    )


def first_failure(ledger: Ledger, problem: Problem, settings: Settings) -> Steps[Outcome]:
    """Full goes first, so that its duration gives every later probe a timeout."""
    outcome = yield from ledger.run(full_probe())
    if outcome.timed_out and not settings.hang_can_fail:
        # It was silent for minutes. How long base takes tells whether that is a hang.
        yield from ledger.run(base_probe(problem, problem.regions - problem.keepable[-1], False))
        outcome = yield from ledger.run(full_probe())
    orders = 1 + settings.shortcuts.times(Shortcut.ONE_ORDER)
    if outcome.verdict is Verdict.PASS and outcome.is_shuffled and orders < MOST_ORDERS:
        settings.shortcuts.contradict(Reason.PASSES_WHEN_SHUFFLED, [orders])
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
        require_rebuild(problem, ledger.log[0].outcome, ledger.log[-1])
        # New tests fail on base far more often than the tracer makes it fail, so this goes last.
        if traced and tracer_took_part(outcome):
            attempts.append((suspects, False))
    # New tests may fail on base by right, and a missing script says nothing of base.
    usable = [entry for entry in ledger.log[start:] if not entry.probe.off & problem.scripts]
    raise BaseDoesNotPassError(usable[-1] if usable else ledger.log[start])


def require_rebuild(problem: Problem, on_full: Outcome, base: LogEntry) -> None:
    """No step of the ladder would help, so this ends the search at its first run of base."""
    opened = base.outcome.trace.opened if base.outcome.trace else None
    if not problem.prebuilt or opened is None or opened & problem.prebuilt:
        return
    before, now = on_full.failure, base.outcome.failure
    if before and now and problem.compare(before, now) is Likeness.SAME:
        raise NotRebuiltError(base)


def trust_base(ledger: Ledger, ends: Ends) -> Steps[None]:
    """One pass says little of a flaky failure. This waits until its rate is better known."""
    base = yield from ledger.ask(
        Probe(ends.suspects, purpose=Purpose.BASE, pass_chance=NEARLY_SURE)
    )
    if base.verdict is not Verdict.PASS:
        raise BaseDoesNotPassError(ledger.log[-1])


def tracer_took_part(outcome: Outcome) -> bool:
    return bool(outcome.trace and outcome.trace.is_intrusive) or outcome.timed_out
