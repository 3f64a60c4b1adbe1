"""Every probe of a search goes through here: it is numbered, logged and remembered."""

from collections import Counter, defaultdict
from collections.abc import Mapping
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
from git_diffbisect.search.parameters import LIKELY, NEARLY_NEVER
from git_diffbisect.search.rates import Rate
from git_diffbisect.search.shortcuts import NO_LADDER, Reason, Shortcuts
from git_diffbisect.subset import EMPTY, Subset


@dataclass(frozen=True)
class _Run:
    entry: LogEntry
    outcome: Outcome  # before any criterion
    is_clean: bool  # no earlier run can have influenced it
    is_verdict: bool = False  # no run of its own, but the last word on its candidate


@dataclass
class Runs:
    """What all the ledgers of one search share."""

    confidence: float | None = None
    shortcuts: Shortcuts = NO_LADDER
    log: list[LogEntry] = field(default_factory=list)
    evidence: list[_Run] = field(default_factory=list)
    attempts: Counter[Subset] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)  # for the next probe to carry
    hang_is_failure: bool = False
    has_state: bool = False  # some run has left something behind
    only_clean: bool = False
    is_spot_checked: bool = False


class Ledger:
    """The runs so far, as one criterion judges them.

    With `tests`, it goes by those alone, while its probes still run all of the criterion's.
    """

    def __init__(
        self, runs: Runs, criterion: Criterion | None = None, tests: tuple[Test, ...] = ()
    ) -> None:
        self.log = runs.log
        self._runs, self._criterion = runs, criterion
        self._judge = replace(criterion, tests=tests) if criterion and tests else criterion
        self._verdicts: dict[Subset, Counter[Verdict]] = defaultdict(Counter)
        self._decisive: dict[Subset, _Run] = {}
        self._settled: dict[Subset, Outcome] = {}
        self._read = 0  # how many of the runs have been taken in

    @property
    def settled(self) -> Mapping[Subset, Outcome]:
        """The outcome of each candidate that has been run often enough."""
        self._catch_up()
        return self._settled

    def run(self, probe: Probe) -> Steps[Outcome]:
        """Run a candidate once more, whatever is known of it."""
        runs = self._runs
        wants_clean = runs.has_state and (probe.clean or runs.only_clean)
        probe = replace(
            probe,
            attempt=runs.attempts[probe.off],
            clean=wants_clean or (probe.clean and probe.purpose is Purpose.CONFIRM),
            criterion=self._criterion,
            remark="\n".join(runs.remarks),
        )
        runs.remarks.clear()
        outcome = yield probe
        if runs.hang_is_failure and outcome.timed_out:
            outcome = replace(outcome, verdict=Verdict.FAIL)
        entry = LogEntry(probe, judged(self._criterion, outcome))
        runs.log.append(entry)
        if not probe.commit:
            runs.evidence.append(_Run(entry, outcome, is_clean=probe.clean or not runs.has_state))
        runs.attempts[probe.off] += 1
        runs.has_state |= outcome.left_state
        return judged(self._judge, outcome)

    def sample(self, probe: Probe) -> Steps[Outcome]:
        """One run. It settles the candidate, unless it is a pass that may have come by chance."""
        outcome = yield from self.run(probe)
        if (
            self._runs.confidence
            and outcome.verdict is Verdict.PASS
            and self.trusts_passes(probe.off)
        ):
            self._runs.evidence.append(replace(self._runs.evidence[-1], is_verdict=True))
        return outcome

    def ask(self, probe: Probe) -> Steps[Outcome]:
        """The candidate's outcome: remembered, or from as many runs as it takes to trust it."""
        if probe.off in self.settled:
            entry = self._decisive[probe.off].entry
            earlier = replace(entry.probe, purpose=probe.purpose)
            self.log.append(LogEntry(earlier, entry.outcome, memoized=True))
        while probe.off not in self.settled:
            yield from self.sample(probe)
            probe = replace(probe, pass_chance=LIKELY)
        return self.settled[probe.off]

    def prove(self, probe: Probe) -> Steps[Outcome]:
        """As `ask`, for an outcome that the report will rest on: it comes from clean state."""
        if self.is_proven(probe.off):
            return self.settled[probe.off]
        warm, probe = self.settled.get(probe.off), replace(probe, clean=True)
        outcome = yield from (self.run(probe) if warm else self.ask(probe))
        if warm and (outcome.verdict is Verdict.PASS) != (warm.verdict is Verdict.PASS):
            self._runs.shortcuts.contradict(Reason.CLEAN_RUN_DISAGREES)
        return outcome

    def is_proven(self, off: Subset) -> bool:
        return off in self.settled and self._decisive[off].is_clean

    def spot_check(self) -> Steps[None]:
        """Once in a search: rerun from clean state the largest revert that failed from warm."""
        failed = (off for off, seen in self.settled.items() if seen.verdict is Verdict.FAIL)
        warm = [off for off in failed if not self.is_proven(off)]
        if warm and not self._runs.is_spot_checked:
            self._runs.is_spot_checked = True
            yield from self.prove(Probe(max(warm, key=len), pass_chance=NEARLY_NEVER))

    def adopt(self, off: Subset, outcome: Outcome) -> None:
        """Take a verdict that was reached elsewhere."""
        if off not in self.settled:
            self.log.append(LogEntry(Probe(off), outcome, memoized=True))
            self._runs.evidence.append(_Run(self.log[-1], outcome, True, is_verdict=True))

    def unsettle(self, position: int, reason: str) -> None:
        """A run of a candidate contradicts another, so neither can be trusted."""
        entry = self.log[position]
        doubt = replace(entry.outcome, verdict=Verdict.UNRESOLVED, reason=reason)
        self.log[position] = replace(entry, outcome=doubt)
        overruling = LogEntry(Probe(entry.probe.off), doubt)
        self._runs.evidence.append(_Run(overruling, doubt, True, is_verdict=True))

    def count(self, off: Subset, verdict: Verdict) -> int:
        self._catch_up()
        return self._verdicts[off][verdict] if off in self._verdicts else 0

    def untrusted_passes(self) -> list[tuple[Subset, float]]:
        """The candidates that have only passed, but too seldom, each with the chance of that."""
        settled = self.settled
        rate = Rate(
            sum(c[Verdict.FAIL] for c in self._verdicts.values()), self.count(EMPTY, Verdict.PASS)
        )
        unsettled = (off for off in self._verdicts if off not in settled)
        return [(off, rate.chance_of(self.count(off, Verdict.PASS))) for off in unsettled]

    def confidence_in(self, off: Subset) -> float:
        """That a candidate's passes did not come by chance.

        The failure's rate is taken from every other candidate that may be a failing one. To
        count only those that were seen to fail would make the failure look more frequent.
        """
        cured = self.passes() | {off}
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
        # One chance pass misleads all that follows, so a long search asks more of each.
        doubt = (1 - confidence) / max(len(self.passes() - {off}), 2) ** 2
        return 1 - self.confidence_in(off) <= doubt

    def passes(self) -> set[Subset]:
        return {off for off, outcome in self.settled.items() if outcome.verdict is Verdict.PASS}

    def _catch_up(self) -> None:
        """A tracer's run never overrules a plain one, nor a flaky pass a failure."""
        runs, judge = self._runs, self._judge
        for run in runs.evidence[self._read :]:
            probe = run.entry.probe
            if judge and not is_evidence(probe, run.outcome, judge):
                continue
            outcome = judged(judge, run.outcome)
            self._verdicts[probe.off][outcome.verdict] += not run.is_verdict
            is_untrusted = (
                runs.confidence and outcome.verdict is Verdict.PASS and not run.is_verdict
            )
            # The same flaky failure on a larger revert shows that a smaller one passed by chance.
            is_sought = not (outcome.failure and outcome.failure.broken)
            if runs.confidence and outcome.verdict is Verdict.FAIL and is_sought:
                passing = [o for o, seen in self._settled.items() if seen.verdict is Verdict.PASS]
                self._settled |= dict.fromkeys((o for o in passing if o < probe.off), outcome)
            if not is_untrusted and not (probe.traced and probe.off in self._settled):
                self._settled[probe.off], self._decisive[probe.off] = outcome, run
        self._read = len(runs.evidence)
