"""Run a candidate until it is plain on which side of a threshold it lies."""

from dataclasses import replace
from math import copysign, log, sqrt

from git_diffbisect.measure.drift import without_drift
from git_diffbisect.measure.metric import Level
from git_diffbisect.measure.samples import Sample, Samples
from git_diffbisect.search.model import LogEntry, Outcome, Probe, Purpose, Steps, Verdict
from git_diffbisect.search.preconditions import BaseDoesNotPassError, FullDoesNotFailError
from git_diffbisect.search.shortcuts import Reason
from git_diffbisect.subset import EMPTY, Subset

FEWEST_RUNS, MOST_RUNS = 3, 20  # of each candidate in a comparison
_HOPELESS_RUNS, _HOPELESS_CHANCE = 8, 0.2  # two levels are this alike after so many runs each
_LEAST_STEP = 1.0  # in standard deviations; to find a smaller one takes many hundreds of runs
_MANY_RUNS = 5  # a candidate that needs so many may be a sign that the machine drifts


class NoDifferenceError(FullDoesNotFailError):
    def __init__(self, entry: LogEntry, base: Level, full: Level) -> None:
        super().__init__(entry)
        self.base, self.full = base, full
        self.reason = Reason.NO_DIFFERENCE


class Sampler:
    """The threshold lies halfway between two levels: `base`, and `worse`, which starts as full."""

    def __init__(self, confidence: float) -> None:
        self.base = self.worse = EMPTY
        self.log: list[LogEntry] = []
        self.samples = Samples([])
        self.is_drifting = False
        self.failures: dict[Subset, Outcome] = {}  # of the candidates that give no number
        self._doubt = 1 - confidence
        self._raw: list[Sample] = []

    @property
    def threshold(self) -> float:
        return (self.samples.mean(self.base) + self.samples.mean(self.worse)) / 2

    def above_base(self, off: Subset) -> float:
        return self.samples.mean(off) - self.samples.mean(self.base)

    def verdict(self, off: Subset, threshold: float | None = None) -> Verdict:
        if not self.samples.count(off):
            return Verdict.UNRESOLVED
        beyond = self.samples.mean(off) - (self.threshold if threshold is None else threshold)
        return Verdict.FAIL if beyond * self.above_base(EMPTY) >= 0 else Verdict.PASS

    def is_worse(self, off: Subset, than: Subset, samples: Samples) -> bool:
        return self._chance_alike(off, than, samples) < self._doubt

    def tell_levels_apart(self) -> Steps[None]:
        """The two levels take turns until they differ. Later runs can put that in doubt again."""
        while not self._are_levels_apart():
            runs = min(self._runs_of(self.base), self._runs_of(self.worse))
            patience = _HOPELESS_RUNS if self.samples.noise().variance else FEWEST_RUNS
            are_alike = self._chance_alike(self.worse, self.base, self.samples) > _HOPELESS_CHANCE
            if runs >= (patience if are_alike else MOST_RUNS):
                raise NoDifferenceError(self.log[0], *map(self.samples.level, (self.base, EMPTY)))
            yield from self.run_levels()

    def run_levels(self) -> Steps[None]:
        for _ in range(2):
            probe = self._stalest(self.worse, self.base)
            yield from self.measure(probe)
            if probe.off in self.failures:
                raise (BaseDoesNotPassError if probe.off else FullDoesNotFailError)(self.log[-1])

    def settle(self, probe: Probe) -> Steps[Verdict]:
        for _ in range(MOST_RUNS):
            if not self._is_in_doubt(probe.off):
                break
            yield from self.measure(probe)
            yield from self.tell_levels_apart()
        return self.verdict(probe.off)

    def measure(self, probe: Probe) -> Steps[None]:
        """One more run. If the machine may drift, base or full follows it, to tell the speed."""
        outcome = yield from self.run(probe)
        may_drift = self.is_drifting or self.samples.count(probe.off) >= _MANY_RUNS
        if may_drift and outcome.value is not None and probe.off not in (self.base, EMPTY):
            yield from self.run(self._stalest(self.base, EMPTY))

    def run(self, probe: Probe) -> Steps[Outcome]:
        """Every run starts from clean state, so that none gains by what another left."""
        off = probe.off
        probe = replace(probe, attempt=self._runs_of(off), clean=True, is_unlike_earlier=False)
        outcome = yield probe
        if outcome.value is not None and not probe.traced:
            self._raw.append(Sample(len(self.log), off, outcome.value))
            corrected = without_drift(self._raw, self.base, self.is_drifting)
            self.samples, self.is_drifting = Samples(corrected or self._raw), bool(corrected)
        elif not (probe.traced or self.samples.count(off)):
            self.failures[off] = outcome
        self.log.append(LogEntry(probe, outcome))
        return outcome

    def _are_levels_apart(self) -> bool:
        if min(self.samples.count(self.base), self.samples.count(EMPTY)) < FEWEST_RUNS:
            return False
        # Half the doubt, since a difference in either direction would count.
        is_sure = self._chance_alike(self.worse, self.base, self.samples) < self._doubt / 2
        least = _LEAST_STEP * sqrt(self.samples.noise().variance)
        return is_sure and abs(self.above_base(self.worse)) >= least

    def _chance_alike(self, worse: Subset, better: Subset, samples: Samples) -> float:
        """That noise alone would put one candidate this far beyond another, on full's side."""
        runs = samples.count(worse), samples.count(better)
        if not all(runs):
            return 1.0
        direction = copysign(1, self.above_base(EMPTY))
        difference = direction * (samples.mean(worse) - samples.mean(better))
        return self.samples.noise().chance_of(difference, *runs)

    def _is_in_doubt(self, off: Subset) -> bool:
        """Wald's sequential test of whether the candidate is at base's level or the worse one."""
        samples, runs = self.samples, self.samples.count(off)
        if off in self.failures or off in (self.base, self.worse) or runs >= MOST_RUNS:
            return False
        if not runs:
            return True
        # A candidate whose runs disagree is trusted less than the others.
        own_variance = samples.noise(off).variance * (1 - 1 / runs) if runs > 1 else 0
        evidence = runs * abs(self.above_base(self.worse) * (samples.mean(off) - self.threshold))
        return evidence < log(1 / self._doubt - 1) * max(samples.noise().variance, own_variance)

    def _runs_of(self, off: Subset) -> int:
        return sum(entry.probe.off == off for entry in self.log)

    def _stalest(self, *candidates: Subset) -> Probe:
        latest = {sample.off: sample.run for sample in self._raw}
        off = min(candidates, key=lambda off: latest.get(off, -1))
        purposes = {self.base: Purpose.BASE, EMPTY: Purpose.FULL}
        return Probe(off, purpose=purposes.get(off, Purpose.NARROW))
