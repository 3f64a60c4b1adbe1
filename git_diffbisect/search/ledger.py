"""Every probe of a search goes through here: it is numbered, logged and remembered."""

from collections import Counter, defaultdict
from dataclasses import replace

from git_diffbisect.search.luck import Rate
from git_diffbisect.search.model import LogEntry, Outcome, Probe, Purpose, Steps, Verdict
from git_diffbisect.subset import Subset


class Ledger:
    def __init__(self, confidence: float | None = None) -> None:
        self.log: list[LogEntry] = []
        self.settled: dict[Subset, Outcome] = {}
        self.hang_is_failure = False
        self._confidence = confidence
        self._verdicts: dict[Subset, Counter[Verdict]] = defaultdict(Counter)
        self._latest: dict[Subset, Probe] = {}

    def run(self, probe: Probe) -> Steps[Outcome]:
        """Run a candidate once more, whatever is known of it."""
        probe = replace(probe, attempt=self._verdicts[probe.off].total())
        outcome = self._in_light_of_hang((yield probe))
        self._verdicts[probe.off][outcome.verdict] += 1
        self._latest[probe.off] = probe
        self.log.append(LogEntry(probe, outcome))
        return outcome

    def ask(self, probe: Probe) -> Steps[Outcome]:
        """The candidate's outcome: remembered, or from as many runs as it takes to trust it."""
        off = probe.off
        if off in self.settled:
            earlier = replace(self._latest.get(off, probe), purpose=probe.purpose)
            self.log.append(LogEntry(earlier, self.settled[off], memoized=True))
            return self.settled[off]
        outcome = yield from self.run(probe)
        while outcome.verdict is Verdict.PASS and not self.trusts_passes(off):
            outcome = yield from self.run(replace(probe, pass_chance=0.8))
        self.settled[off] = outcome
        return outcome

    def adopt(self, off: Subset, outcome: Outcome) -> None:
        """Take a verdict that was reached elsewhere."""
        if off not in self.settled:
            self.settled[off] = outcome
            self.log.append(LogEntry(Probe(off, purpose=Purpose.NARROW), outcome, memoized=True))

    def unsettle(self, off: Subset, reason: str) -> None:
        """The latest run of a candidate contradicts an earlier one, so neither can be trusted."""
        last = self.log[-1]
        doubt = replace(last.outcome, verdict=Verdict.UNRESOLVED, reason=reason)
        self.log[-1] = replace(last, outcome=doubt)
        self.settled[off] = doubt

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
        if self._confidence is None:
            return True
        # One lucky pass misleads all that follows, so a long search asks more of each.
        doubt = (1 - self._confidence) / max(len(self._trusted_passes() - {off}), 1) ** 2
        return 1 - self.confidence_in(off) <= doubt

    def smallest_pass(self) -> Subset | None:
        return min(self._trusted_passes(), key=lambda off: (len(off), off.bits), default=None)

    def _trusted_passes(self) -> set[Subset]:
        return {off for off, outcome in self.settled.items() if outcome.verdict is Verdict.PASS}

    def _in_light_of_hang(self, outcome: Outcome) -> Outcome:
        if self.hang_is_failure and outcome.timed_out:
            return replace(outcome, verdict=Verdict.FAIL)
        return outcome
