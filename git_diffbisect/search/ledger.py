"""Every probe of a search goes through here: it is numbered, logged and remembered."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from git_diffbisect.failure.results import Test
from git_diffbisect.search.criteria import is_evidence, judged
from git_diffbisect.search.model import (
    Criterion,
    LogEntry,
    Outcome,
    Probe,
    Purpose,
    Steps,
    Verdict,
)
from git_diffbisect.search.rates import Rate
from git_diffbisect.subset import Subset


class MisledError(Exception):
    """A run from clean state contradicts one that saw what earlier runs had left."""


@dataclass(frozen=True)
class _Run:
    entry: LogEntry
    outcome: Outcome  # before any criterion
    is_clean: bool  # no earlier run can have influenced it


@dataclass
class Runs:
    """What all the ledgers of one search share."""

    confidence: float | None = None
    log: list[LogEntry] = field(default_factory=list)
    evidence: list[_Run] = field(default_factory=list)
    attempts: Counter[Subset] = field(default_factory=Counter)
    trusted: set[Subset] = field(default_factory=set)  # run often enough, even if flaky
    remarks: list[str] = field(default_factory=list)  # for the next probe to carry
    hang_is_failure: bool = False
    has_state: bool = False  # some run has left something behind
    only_clean: bool = False
    is_spot_checked: bool = False


class Ledger:
    """The runs so far, as one criterion judges them. Only one ledger is in use at a time.

    With `tests`, it goes by those alone, while its probes still run all of the criterion's.
    """

    def __init__(
        self, runs: Runs, criterion: Criterion | None = None, tests: tuple[Test, ...] = ()
    ) -> None:
        self.log = runs.log
        self.settled: dict[Subset, Outcome] = {}
        self._runs, self._criterion = runs, criterion
        self._judge = replace(criterion, tests=tests) if criterion and tests else criterion
        self._verdicts: dict[Subset, Counter[Verdict]] = defaultdict(Counter)
        self._latest: dict[Subset, _Run] = {}
        for run in runs.evidence:
            if self._is_evidence(run):
                self._recall(run)

    def run(self, probe: Probe) -> Steps[Outcome]:
        """Run a candidate once more, whatever is known of it."""
        runs = self._runs
        wants_clean = runs.has_state and (probe.clean or runs.only_clean)
        probe = replace(
            probe,
            attempt=runs.attempts[probe.off],
            clean=wants_clean or (probe.clean and probe.purpose is Purpose.CONFIRM),
            criterion=self._criterion,
            remark=" ".join(runs.remarks),
        )
        runs.remarks.clear()
        outcome = yield probe
        if runs.hang_is_failure and outcome.timed_out:
            outcome = replace(outcome, verdict=Verdict.FAIL)
        entry = LogEntry(probe, judged(self._criterion, probe.off, outcome))
        run = _Run(entry, outcome, is_clean=probe.clean or not runs.has_state)
        runs.attempts[probe.off] += 1
        runs.has_state |= outcome.left_state
        runs.log.append(entry)
        runs.evidence.append(run)
        return self._count(run)

    def ask(self, probe: Probe) -> Steps[Outcome]:
        """The candidate's outcome: remembered, or from as many runs as it takes to trust it."""
        off = probe.off
        if off in self.settled:
            entry = self._latest[off].entry
            earlier = replace(entry.probe, purpose=probe.purpose)
            self.log.append(LogEntry(earlier, entry.outcome, memoized=True))
            return self.settled[off]
        outcome = yield from self.run(probe)
        while outcome.verdict is Verdict.PASS and not self.trusts_passes(off):
            outcome = yield from self.run(replace(probe, pass_chance=0.8))
        self.settled[off] = outcome
        self._runs.trusted.add(off)
        return outcome

    def prove(self, probe: Probe) -> Steps[Outcome]:
        """As `ask`, for an outcome that the report will rest on: it comes from clean state."""
        probe = replace(probe, clean=True)
        if probe.off not in self.settled or self.is_proven(probe.off):
            return (yield from self.ask(probe))
        warm = self.settled[probe.off]
        outcome = self.settled[probe.off] = yield from self.run(probe)
        if (outcome.verdict is Verdict.PASS) != (warm.verdict is Verdict.PASS):
            raise MisledError
        return outcome

    def is_proven(self, off: Subset) -> bool:
        return off in self.settled and self._latest[off].is_clean

    def spot_check(self) -> Steps[None]:
        """Once in a search: rerun from clean state the largest revert that failed from warm."""
        failed = (off for off, seen in self.settled.items() if seen.verdict is Verdict.FAIL)
        warm = [off for off in failed if not self.is_proven(off)]
        if warm and not self._runs.is_spot_checked:
            self._runs.is_spot_checked = True
            yield from self.prove(Probe(max(warm, key=len), pass_chance=0.05))

    def adopt(self, off: Subset, outcome: Outcome) -> None:
        """Take a verdict that was reached elsewhere."""
        if off not in self.settled:
            entry = LogEntry(Probe(off, purpose=Purpose.NARROW), outcome, memoized=True)
            self.log.append(entry)
            self._runs.evidence.append(_Run(entry, outcome, is_clean=True))
            self.settled[off], self._latest[off] = outcome, self._runs.evidence[-1]

    def unsettle(self, position: int, reason: str) -> None:
        """A run of a candidate contradicts another, so neither can be trusted."""
        entry = self.log[position]
        doubt = replace(entry.outcome, verdict=Verdict.UNRESOLVED, reason=reason)
        self.log[position] = replace(entry, outcome=doubt)
        self._runs.evidence[:] = [
            run for run in self._runs.evidence if run.entry.probe.off != entry.probe.off
        ]
        self.settled[entry.probe.off] = doubt

    def count(self, off: Subset, verdict: Verdict) -> int:
        return self._verdicts[off][verdict]

    def confidence_in(self, off: Subset) -> float:
        """That a candidate's passes were not luck.

        The failure's rate is taken from every other candidate that may be a failing one. To
        count only those that were seen to fail would make the failure look more frequent.
        """
        cured = self._trusted_passes() | {off}
        failing = [
            counts
            for other, counts in self._verdicts.items()
            if counts[Verdict.FAIL] or not any(known <= other for known in cured)
        ]
        rate = Rate(
            fails=sum(counts[Verdict.FAIL] for counts in failing),
            passes=sum(counts[Verdict.PASS] for counts in failing),
        )
        return rate.confidence_after(self.count(off, Verdict.PASS))

    def trusts_passes(self, off: Subset) -> bool:
        if (confidence := self._runs.confidence) is None:
            return True
        # One lucky pass misleads all that follows, so a long search asks more of each.
        doubt = (1 - confidence) / max(len(self._trusted_passes() - {off}), 1) ** 2
        return 1 - self.confidence_in(off) <= doubt

    def smallest_pass(self) -> Subset | None:
        return min(self._trusted_passes(), key=lambda off: (len(off), off.bits), default=None)

    def _trusted_passes(self) -> set[Subset]:
        return {off for off, outcome in self.settled.items() if outcome.verdict is Verdict.PASS}

    def _is_evidence(self, run: _Run) -> bool:
        if self._runs.only_clean and not run.is_clean:
            return False
        return self._judge is None or is_evidence(run.entry.probe, run.outcome, self._judge)

    def _count(self, run: _Run) -> Outcome:
        off = run.entry.probe.off
        outcome = judged(self._judge, off, run.outcome)
        self._verdicts[off][outcome.verdict] += 1
        self._latest[off] = run
        return outcome

    def _recall(self, run: _Run) -> None:
        """A tracer's run never overrules a plain one, nor a flaky pass a failure."""
        probe = run.entry.probe
        earlier = self._latest.get(probe.off) if probe.off in self.settled else None
        outcome = self._count(run)
        is_flaky_pass = self._runs.confidence is not None and outcome.verdict is Verdict.PASS
        if earlier and (probe.traced or is_flaky_pass):
            self._latest[probe.off] = earlier
        elif not is_flaky_pass or run.entry.memoized or probe.off in self._runs.trusted:
            self.settled[probe.off] = outcome
