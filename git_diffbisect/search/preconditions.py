"""Show that base passes and that full fails, before anything is searched."""

from dataclasses import dataclass

from git_diffbisect.search.ledger import Ledger
from git_diffbisect.search.luck import runs_to_rule_out
from git_diffbisect.search.model import Outcome, Probe, Purpose, Steps, Verdict
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace


class PreconditionError(Exception):
    """`probe` is the run whose output explains it."""

    def __init__(self, ledger: Ledger, position: int = -1) -> None:
        super().__init__()
        self.probe = ledger.log[position].probe
        self.outcome = ledger.log[position].outcome


class BaseDoesNotPassError(PreconditionError):
    pass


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


def establish(ledger: Ledger, problem: Problem, settings: Settings) -> Steps[Ends]:
    """Base goes first: its duration bounds the wait for a full that never ends."""
    suspects, base = yield from _passing_base(ledger, problem, settings)
    ledger.hang_is_failure = settings.hang_can_fail
    first = yield from ledger.run(_full(traced=settings.trace))
    if settings.confidence is None:
        failures = yield from _steady_failures(ledger, first, settings)
        ledger.settled[suspects] = base
    else:
        failures = yield from _occasional_failure(ledger, first, settings.confidence)
    ledger.settled[EMPTY] = failures[-1]
    ledger.hang_is_failure = failures[-1].timed_out
    return Ends(suspects, base, failures, first.trace)


def trust_base(ledger: Ledger, ends: Ends) -> Steps[None]:
    """One pass says little of a flaky failure. This waits until its rate is better known."""
    base = yield from ledger.ask(Probe(ends.suspects, purpose=Purpose.BASE, pass_chance=0.95))
    if base.verdict is not Verdict.PASS:
        raise BaseDoesNotPassError(ledger)


def _full(traced: bool = False) -> Probe:
    return Probe(EMPTY, traced=traced, purpose=Purpose.FULL, pass_chance=0.05)


def _passing_base(
    ledger: Ledger, problem: Problem, settings: Settings
) -> Steps[tuple[Subset, Outcome]]:
    attempts = [(problem.regions - kept, settings.trace) for kept in problem.keepable]
    for suspects, traced in attempts:
        probe = Probe(suspects, traced=traced, purpose=Purpose.BASE, pass_chance=0.95)
        outcome = yield from ledger.run(probe)
        if outcome.verdict is Verdict.PASS:
            return suspects, outcome
        # New tests fail on base far more often than the tracer makes it fail, so this goes last.
        if traced and _tracer_took_part(outcome):
            attempts.append((suspects, False))
    # New tests may fail on base by right, and a missing script says nothing of base.
    telling = [n for n, entry in enumerate(ledger.log) if not entry.probe.off & problem.scripts]
    raise BaseDoesNotPassError(ledger, telling[-1] if telling else 0)


def _tracer_took_part(outcome: Outcome) -> bool:
    return outcome.trace is not None or outcome.timed_out


def _steady_failures(
    ledger: Ledger, first: Outcome, settings: Settings
) -> Steps[tuple[Outcome, ...]]:
    # A tracer can change a verdict, or slow a failure into a timeout.
    is_doubtful = first.verdict is not Verdict.FAIL or first.timed_out
    if settings.trace and is_doubtful and _tracer_took_part(first):
        first = yield from ledger.run(_full())
    if first.verdict is not Verdict.FAIL:
        raise FullDoesNotFailError(ledger)
    failures = [first]
    while ledger.count(EMPTY, Verdict.FAIL) <= settings.confirm:
        failures.append((yield from ledger.run(_full())))
        if failures[-1].verdict is not Verdict.FAIL:
            raise FullIsFlakyError(ledger, -2)
    return tuple(failures)


def _occasional_failure(
    ledger: Ledger, first: Outcome, confidence: float
) -> Steps[tuple[Outcome, ...]]:
    if first.verdict is Verdict.FAIL and not _tracer_took_part(first):
        return (first,)
    for _ in range(runs_to_rule_out(confidence)):
        outcome = yield from ledger.run(_full())
        if outcome.verdict is Verdict.FAIL:
            return (outcome,)
    raise FullDoesNotFailError(ledger)
