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

    def rate(self) -> Rate:
        failing = [counts for counts in self._verdicts.values() if counts[Verdict.FAIL]]
        return Rate(
            fails=sum(counts[Verdict.FAIL] for counts in failing),
            passes=sum(counts[Verdict.PASS] for counts in failing),
        )

    def confidence_in(self, off: Subset) -> float:
        return self.rate().confidence_after(self.count(off, Verdict.PASS))

    def trusts_passes(self, off: Subset) -> bool:
        return self._confidence is None or self.confidence_in(off) >= self._confidence

    def smallest_pass(self) -> Subset | None:
        passed = (off for off, seen in self.settled.items() if seen.verdict is Verdict.PASS)
        return min(passed, key=len, default=None)

    def _in_light_of_hang(self, outcome: Outcome) -> Outcome:
        if self.hang_is_failure and outcome.timed_out:
            return replace(outcome, verdict=Verdict.FAIL)
        return outcome
