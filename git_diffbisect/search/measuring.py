"""Search for what made a number worse, by turning repeated runs into the verdicts of a search.

A candidate fails if its mean lies beyond a threshold, halfway from base to a worse level. That
level is full's at first. If the revert leaves a part of the difference, it becomes the revert's.

Later runs can overturn a verdict. The search then starts over, which costs no run that it has made.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import copysign, log

from git_diffbisect.search.guide import Guide
from git_diffbisect.search.investigation import Investigation
from git_diffbisect.search.model import (
    Finding,
    LogEntry,
    Outcome,
    Probe,
    Purpose,
    Steps,
    Stop,
    Verdict,
)
from git_diffbisect.search.preconditions import BaseDoesNotPassError, Ends, FullDoesNotFailError
from git_diffbisect.search.samples import Level, Metric, Samples, Share
from git_diffbisect.search.settings import Effort, Problem, Settings
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace

_FEWEST_RUNS, _MOST_RUNS = 3, 20  # of base and of full, and at most of any other candidate
_HOPELESS_RUNS, _HOPELESS_CHANCE = 8, 0.3  # base and full are this alike after so many runs each
_LOST_CHANCE = 0.1  # a difference is given up once noise explains it this well
_LEAST_SHARE = 0.05  # of the difference between base and full; less is not worth naming
_RUNS_FOR_THE_REST = 2  # times those so far, to find the part that a revert leaves
_TRACED = "it was traced, and so not measured"
_FAILURES_IN_A_ROW = 3  # then the pass that led there is run again


class NoDifferenceError(FullDoesNotFailError):
    def __init__(self, entry: LogEntry, base: Level, full: Level) -> None:
        super().__init__(entry)
        self.base, self.full = base, full


class _OverturnedError(Exception):
    """A verdict that the search was given no longer holds."""


class Measuring:
    def __init__(
        self, problem: Problem, settings: Settings, guide_for: Callable[[Ends], Guide]
    ) -> None:
        assert settings.confidence
        self._doubt = 1 - settings.confidence
        self._problem, self._guide_for = problem, guide_for
        self._settings = replace(settings, confirm=0, confidence=None)
        self._base = problem.regions
        self._partial: list[Subset] = []  # reverts that left a part of the difference
        self._samples = Samples()
        self._log: list[LogEntry] = []
        self._failures: dict[Subset, list[Outcome]] = defaultdict(list)  # runs with no number
        self._traced: dict[Subset, Outcome] = {}
        self._given: dict[Subset, Verdict] = {}
        self._search: Investigation | None = None
        self._result: Finding | None = None

    def steps(self) -> Steps[None]:
        yield from self._learn_ends()
        found = self._result = yield from self._conclude()
        while self._settings.effort is not Effort.FAST and (part := self._leaves_a_part(found)):
            self._partial.append(part)
            finer = yield from _at_most(_RUNS_FOR_THE_REST * len(self._log), self._conclude())
            if not finer or not _names_more(finer, found):
                return  # what is left was noise, or lies in hunks that are too small to name
            found = self._result = finer

    def finding(self, stop: Stop | None = None) -> Finding:
        if self._search is None:
            return Finding(stop=stop)
        found = self._result or self._measured(_unconfirmed(self._search.finding()))
        return replace(found, stop=found.stop or stop)

    def log(self) -> list[LogEntry]:
        """Each run has the verdict that all the runs of its candidate led to."""
        metric = self.finding().metric

        def judged(probe: Probe, outcome: Outcome) -> Outcome:
            if probe.traced:
                return replace(outcome, verdict=Verdict.UNRESOLVED, reason=_TRACED, value=None)
            if metric is None or outcome.value is None:
                return replace(outcome, verdict=Verdict.UNRESOLVED)
            return replace(outcome, verdict=self._side_of(metric.threshold, probe.off))

        return [LogEntry(entry.probe, judged(entry.probe, entry.outcome)) for entry in self._log]

    def _measured(self, found: Finding) -> Finding:
        level, revert = self._samples.level, found.revert
        levels = level(self._base), level(EMPTY), level(revert) if revert else None
        metric = Metric(*levels, self._threshold(), self._shares(found.culprits))
        return replace(found, metric=metric)

    def _learn_ends(self) -> Steps[None]:
        """Base keeps as many changed tests as it can while it still differs from full."""
        errors: list[BaseDoesNotPassError | NoDifferenceError] = []
        for kept in self._problem.keepable:
            were_alike = errors and isinstance(errors[-1], NoDifferenceError)
            if were_alike and kept != self._problem.keepable[-1]:
                continue  # such a try takes many runs, so there is only one more
            self._base = self._problem.regions - kept
            try:
                yield from self._tell_ends_apart()
            except (BaseDoesNotPassError, NoDifferenceError) as error:
                errors.append(error)
            else:
                self._problem = replace(self._problem, keepable=(kept,), answers={})
                return
        raise max(errors, key=lambda error: isinstance(error, NoDifferenceError))

    def _tell_ends_apart(self) -> Steps[None]:
        """The two take turns, and turns at going first, so that a drift favours neither."""
        ends = [Probe(EMPTY, purpose=Purpose.FULL), Probe(self._base, purpose=Purpose.BASE)]
        for runs in range(1, _MOST_RUNS + 1):
            for probe in ends if runs % 2 else reversed(ends):
                yield from self._run(probe)
                if self._is_unmeasurable(probe.off):
                    error = BaseDoesNotPassError if probe.off else FullDoesNotFailError
                    raise error(self._log[-1])
            chance = self._chance_apart(self._base, EMPTY)
            if runs >= _FEWEST_RUNS and chance < self._doubt / 2:
                return
            if runs >= _HOPELESS_RUNS and chance > _HOPELESS_CHANCE:
                break
        raise self._no_difference()

    def _conclude(self) -> Steps[Finding]:
        while True:
            search = self._search = Investigation(self._problem, self._settings, self._guide_for)
            self._given = {}
            try:
                yield from self._drive(search.steps())
                return self._measured((yield from self._confirm(search.finding())))
            except _OverturnedError:  # the threshold may be what is wrong
                yield from self._run(Probe(self._base, purpose=Purpose.BASE))
                yield from self._run(Probe(EMPTY, purpose=Purpose.FULL))

    def _drive(self, steps: Steps[None]) -> Steps[None]:
        outcome, failures = None, 0
        while True:
            try:
                probe = steps.send(outcome) if outcome else next(steps)
            except StopIteration:
                return
            runs = len(self._log)
            outcome = yield from self._answer(probe)
            if len(self._log) > runs and probe.purpose is Purpose.NARROW:
                failures = failures + 1 if outcome.verdict is Verdict.FAIL else 0
                if failures and not failures % _FAILURES_IN_A_ROW and self._is_noisy():
                    passes = (off for off, seen in self._given.items() if seen is Verdict.PASS)
                    yield from self._run(Probe(min(passes, key=len)))
            self._check_verdicts()

    def _answer(self, probe: Probe) -> Steps[Outcome]:
        off = probe.off
        while self._is_in_doubt(off):
            # Runs of the two levels keep pace, since the threshold is no surer than they are.
            behind = min((off, self._base, self._worse()), key=self._runs_of)
            yield from self._run(probe if behind == off else Probe(behind))
        verdict = self._given[off] = self._verdict(off)
        if verdict is Verdict.UNRESOLVED:
            return self._failures[off][0]
        is_too_slow = any(outcome.timed_out for outcome in self._traced.values())
        if probe.traced and off not in self._traced and not is_too_slow:
            self._traced[off] = yield from self._run(probe)
        traced = self._traced.get(off) if probe.traced else None
        return _outcome(verdict, traced.trace if traced else None)

    def _confirm(self, found: Finding) -> Steps[Finding]:
        """Compare the revert with full, and with itself less each culprit, in new runs alone.

        The runs that chose the revert are no evidence for it: among many, some are low by luck.
        """
        if not found.culprits:
            return _unconfirmed(found)
        revert, fresh = found.culprits, Samples()
        cures = found.alternatives or (revert,)
        smaller = (cure - share.culprit for cure in cures for share in self._shares(cure))
        rivals = list(dict.fromkeys([EMPTY, *smaller]))

        def is_shown(rival: Subset) -> bool:
            runs = fresh.count(revert), fresh.count(rival)
            difference = all(runs) and self._direction() * (fresh.mean(rival) - fresh.mean(revert))
            return all(runs) and self._samples.noise().chance_of(difference, *runs) < self._doubt

        for _ in range(_MOST_RUNS):
            for off in (revert, *rivals):
                outcome = yield from self._run(Probe(off, purpose=Purpose.CONFIRM))
                if outcome.value is not None:
                    fresh.add(off, outcome.value)
            self._check_verdicts()
            if not (rivals := [rival for rival in rivals if not is_shown(rival)]):
                return replace(found, passes=fresh.count(revert))
        return Finding(cluster=self._base, kept=found.kept, stop=Stop.DISAGREEMENT)

    def _run(self, probe: Probe) -> Steps[Outcome]:
        """Every run starts from clean state, so that none gains by what another left."""
        attempt = sum(entry.probe.off == probe.off for entry in self._log)
        probe = replace(probe, attempt=attempt, clean=True, is_unlike_earlier=False)
        outcome = yield probe
        self._log.append(LogEntry(probe, outcome))
        if probe.traced:
            return outcome
        if outcome.value is None:
            self._failures[probe.off].append(outcome)
        else:
            self._samples.add(probe.off, outcome.value)
        return outcome

    def _check_verdicts(self) -> None:
        if self._chance_apart(self._base, EMPTY) > _LOST_CHANCE:
            raise self._no_difference()
        if any(self._verdict(off) is not verdict for off, verdict in self._given.items()):
            raise _OverturnedError

    def _verdict(self, off: Subset) -> Verdict:
        if self._is_unmeasurable(off):
            return Verdict.UNRESOLVED
        return self._side_of(self._threshold(), off)

    def _side_of(self, threshold: float, off: Subset) -> Verdict:
        is_worse = self._direction() * (self._samples.mean(off) - threshold) >= 0
        return Verdict.FAIL if is_worse else Verdict.PASS

    def _is_in_doubt(self, off: Subset) -> bool:
        """A sequential test of whether the candidate is at base's level or at the worse one."""
        samples, levels = self._samples, (self._base, self._worse())
        if self._is_unmeasurable(off) or off in levels or self._runs_of(off) >= _MOST_RUNS:
            return False
        if not samples.count(off):
            return True
        gap = samples.mean(levels[1]) - samples.mean(levels[0])
        weight = 1 / samples.count(off) + sum(1 / (4 * samples.count(level)) for level in levels)
        evidence = abs(gap * (samples.mean(off) - self._threshold()))
        return evidence < log(1 / self._doubt - 1) * samples.variance(off) * weight

    def _runs_of(self, off: Subset) -> int:
        return self._samples.count(off) + len(self._failures[off])

    def _is_unmeasurable(self, off: Subset) -> bool:
        return not self._samples.count(off) and bool(self._failures[off])

    def _is_noisy(self) -> bool:
        return bool(self._samples.noise().variance)

    def _worse(self) -> Subset:
        holds = (off for off in reversed(self._partial) if self._is_partial(off, _LOST_CHANCE))
        return next(holds, EMPTY)

    def _threshold(self) -> float:
        return (self._samples.mean(self._base) + self._samples.mean(self._worse())) / 2

    def _gap(self) -> float:
        return self._samples.mean(EMPTY) - self._samples.mean(self._base)

    def _direction(self) -> float:
        return copysign(1, self._gap())

    def _chance_apart(self, one: Subset, other: Subset) -> float:
        samples = self._samples
        difference = abs(samples.mean(one) - samples.mean(other))
        return samples.noise().chance_of(difference, samples.count(one), samples.count(other))

    def _is_partial(self, off: Subset, doubt: float) -> bool:
        left = (self._samples.mean(off) - self._samples.mean(self._base)) / self._gap()
        return left > 2 * _LEAST_SHARE and self._chance_apart(self._base, off) < doubt

    def _leaves_a_part(self, found: Finding) -> Subset:
        """A revert that the finding offers, and that is still worse than base. Empty if none is."""
        reverts = filter(None, (found.culprits, *found.alternatives))
        return next((off for off in reverts if self._is_partial(off, self._doubt)), EMPTY)

    def _shares(self, culprits: Subset) -> tuple[Share, ...]:
        """A culprit has none if the others do not build without it, or are enough without it."""
        samples, shares = self._samples, []
        for culprit in (Subset.of([index]) for index in culprits):
            others = culprits - culprit
            if samples.count(others) and self._verdict(others) is Verdict.FAIL:
                cost = samples.mean(others) - samples.mean(culprits)
                shares.append(Share(culprit, cost, cost / self._gap()))
        return tuple(shares)

    def _no_difference(self) -> NoDifferenceError:
        return NoDifferenceError(self._log[0], *map(self._samples.level, (self._base, EMPTY)))


def _unconfirmed(found: Finding) -> Finding:
    return Finding(cluster=found.revert, kept=found.kept, stop=found.stop)


def _names_more(finer: Finding, found: Finding) -> bool:
    assert finer.metric
    assert found.metric
    shares = [share.fraction for share in finer.metric.shares]
    return len(shares) > len(found.metric.shares) and min(shares) >= _LEAST_SHARE


def _at_most(runs: int, steps: Steps[Finding]) -> Steps[Finding | None]:
    try:
        probe = next(steps)
        for _ in range(runs):
            probe = steps.send((yield probe))
    except StopIteration as end:
        found: Finding = end.value
        return found
    return None


# A search that starts over must get the very same outcomes, for the hints are cached by them.
@cache
def _outcome(verdict: Verdict, trace: Trace | None) -> Outcome:
    return Outcome(verdict, 0, trace=trace)
