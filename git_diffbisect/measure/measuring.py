"""Search for what made a number worse, by answering the search's probes from repeated runs.

A candidate fails if its mean lies beyond a threshold, halfway from base to a worse level. That
level is full's at first. If the revert leaves a part of the difference, it becomes the revert's.

Later runs can overturn a verdict. The search then starts over, which costs no run that it has made.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache

from git_diffbisect.measure.metric import MeasuredFinding, Metric, Share
from git_diffbisect.measure.sampler import FEWEST_RUNS, MOST_RUNS, NoDifferenceError, Sampler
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
from git_diffbisect.search.preconditions import BaseDoesNotPassError, Ends
from git_diffbisect.search.settings import Effort, Problem, Settings
from git_diffbisect.search.shortcuts import NO_LADDER, ContradictionError, Reason
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace

_LEAST_SHARE = 0.05  # of the difference between base and full; less is not worth naming
_RUNS_FOR_THE_REST = 3  # times those so far, to find the part that a revert leaves
_TRACED = "it was traced, and so not measured"
_DRIFTED = "the machine's speed at that time is not known"


class Measuring:
    def __init__(
        self, problem: Problem, settings: Settings, guide_for: Callable[[Ends], Guide]
    ) -> None:
        assert settings.confidence
        self._sampler = Sampler(settings.confidence)
        self._problem, self._guide_for = problem, guide_for
        self._settings = replace(settings, confirm=0, confidence=None, shortcuts=NO_LADDER)
        self._traced: dict[Subset, Outcome] = {}
        self._given: dict[Subset, Verdict] = {}
        self._search: Investigation | None = None
        self._result: MeasuredFinding | None = None
        self._is_overturned = False
        self._last_run = 0  # that may go into finding the part which a revert leaves

    def steps(self) -> Steps[None]:
        """After a verdict is overturned, the ladder calls this again."""
        sampler = self._sampler
        if self._search is None:
            yield from self._learn_ends()
        found = self._result = self._result or (yield from self._conclude())
        while self._settings.effort is not Effort.FAST and (part := self._leaves_a_part(found)):
            if part != sampler.worse:
                sampler.worse, self._last_run = part, (1 + _RUNS_FOR_THE_REST) * len(sampler.log)
            finer = yield from _at_most(self._last_run - len(sampler.log), self._conclude())
            if not finer or not _names_more(finer.metric, found.metric):
                return  # what is left was noise, or lies in hunks that are too small to name
            found = self._result = finer

    def finding(self, stop: Stop | None = None) -> Finding:
        if self._search is None:
            return Finding(stop=stop)
        found = self._result or self._measured(_unconfirmed(self._search.finding()))
        return replace(found, stop=found.stop or stop)

    def log(self) -> list[LogEntry]:
        """Each run has the verdict that all the runs of its candidate led to."""
        found = self.finding()

        def judged(probe: Probe, outcome: Outcome) -> Outcome:
            if probe.traced:
                return replace(outcome, verdict=Verdict.UNRESOLVED, reason=_TRACED, value=None)
            if outcome.value is None or not isinstance(found, MeasuredFinding):
                return replace(outcome, verdict=Verdict.UNRESOLVED)
            verdict = self._sampler.verdict(probe.off, found.metric.threshold)
            reason = _DRIFTED if verdict is Verdict.UNRESOLVED else ""
            return replace(outcome, verdict=verdict, reason=reason)

        return [LogEntry(e.probe, judged(e.probe, e.outcome)) for e in self._sampler.log]

    def _learn_ends(self) -> Steps[None]:
        """Base keeps as many changed tests as it can while it still differs from full."""
        errors: list[BaseDoesNotPassError | NoDifferenceError] = []
        for kept in self._problem.keepable:
            were_alike = errors and isinstance(errors[-1], NoDifferenceError)
            if were_alike and kept != self._problem.keepable[-1]:
                continue  # such a try takes many runs, so there is only one more
            self._sampler.base = self._problem.regions - kept
            try:
                yield from self._sampler.tell_levels_apart()
            except (BaseDoesNotPassError, NoDifferenceError) as error:
                errors.append(error)
            else:
                self._problem = replace(self._problem, keepable=(kept,), answers={})
                return
        raise max(errors, key=lambda error: isinstance(error, NoDifferenceError))

    def _conclude(self) -> Steps[MeasuredFinding]:
        if self._is_overturned:  # the threshold may be what is wrong
            self._is_overturned = False
            yield from self._sampler.run_levels()
        search = self._search = Investigation(self._problem, self._settings, self._guide_for)
        self._given = {}
        yield from self._drive(search.steps())
        return self._measured((yield from self._confirm(search.finding())))

    def _drive(self, steps: Steps[None]) -> Steps[None]:
        """Where no single hunk fits the verdicts, either there are several culprits or a verdict
        is wrong. A wrong one would cost hundreds of runs, so each is then checked.
        """
        recent: dict[Probe, Verdict] = {}
        with suppress(StopIteration):
            probe = next(steps)
            while True:
                outcome = yield from self._answer(probe)
                is_of_hunks = probe.off <= self._problem.regions  # and not of their lines
                if is_of_hunks and outcome.verdict is not Verdict.UNRESOLVED:
                    recent[probe] = outcome.verdict
                expects_several = self._result is not None
                if not (expects_several or _one_hunk_fits(recent, self._sampler.base)):
                    yield from self._recheck(recent)
                    recent = {}
                yield from self._check_verdicts()
                probe = steps.send(outcome)

    def _answer(self, probe: Probe) -> Steps[Outcome]:
        sampler, off = self._sampler, probe.off
        verdict = self._given[off] = yield from sampler.settle(replace(probe, traced=False))
        if off in sampler.failures:
            return sampler.failures[off]
        is_too_slow = any(outcome.timed_out for outcome in self._traced.values())
        if probe.traced and off not in self._traced and not is_too_slow:
            self._traced[off] = yield from sampler.run(probe)
        traced = self._traced.get(off) if probe.traced else None
        return _outcome(verdict, traced.trace if traced else None)

    def _confirm(self, found: Finding) -> Steps[Finding]:
        """Compare the revert with full, and with itself less each culprit, in new runs alone.

        The runs that chose the revert are no evidence for it: among many, some are low by chance.
        """
        if not found.culprits:
            return _unconfirmed(found)
        sampler, revert, start = self._sampler, found.culprits, len(self._sampler.log)
        cures = found.alternatives or (revert,)
        smaller = (cure - share.culprit for cure in cures for share in self._shares(cure))
        rivals = list(dict.fromkeys([EMPTY, *smaller]))
        for turn in range(1, MOST_RUNS + 1):
            for off in (revert, *rivals):
                yield from sampler.measure(Probe(off, purpose=Purpose.CONFIRM))
            yield from self._check_verdicts()
            new = sampler.samples.since(start)
            if turn >= FEWEST_RUNS or not sampler.samples.noise().variance:
                rivals = [rival for rival in rivals if not sampler.is_worse(rival, revert, new)]
            if not rivals:
                return replace(found, passes=new.count(revert))
        return Finding(cluster=sampler.base, kept=found.kept, stop=Stop.DISAGREEMENT)

    def _recheck(self, probes: Iterable[Probe]) -> Steps[None]:
        sampler = self._sampler
        if sampler.samples.noise().variance:
            yield from sampler.run_levels()
            for probe in sorted(probes, key=lambda probe: sampler.samples.count(probe.off)):
                yield from self._check_verdicts()
                if probe.off not in (sampler.base, EMPTY):
                    yield from sampler.measure(probe)
                    yield from sampler.settle(probe)

    def _check_verdicts(self) -> Steps[None]:
        yield from self._sampler.tell_levels_apart()
        if any(self._sampler.verdict(off) is not given for off, given in self._given.items()):
            self._is_overturned = True
            raise ContradictionError(Reason.VERDICT_IS_OVERTURNED, [len(self._sampler.log)])

    def _leaves_a_part(self, found: Finding) -> Subset:
        """A revert that the finding offers, and that is still worse than base. Empty if none is."""
        sampler = self._sampler
        for off in filter(None, (found.culprits, *found.alternatives)):
            is_worse = sampler.is_worse(off, sampler.base, sampler.samples)
            if is_worse and sampler.above_base(off) / sampler.above_base(EMPTY) > 2 * _LEAST_SHARE:
                return off
        return EMPTY

    def _measured(self, found: Finding) -> MeasuredFinding:
        sampler, level = self._sampler, self._sampler.samples.level
        is_measured = found.revert and sampler.samples.count(found.revert)
        reverted = level(found.revert) if is_measured else None
        levels, shares = (level(sampler.base), level(EMPTY), reverted), self._shares(found.culprits)
        metric = Metric(*levels, sampler.threshold, shares, sampler.is_drifting)
        return MeasuredFinding(**vars(found), metric=metric)

    def _shares(self, culprits: Subset) -> tuple[Share, ...]:
        """A culprit has none if the others do not build without it, or are enough without it."""
        sampler, shares = self._sampler, []
        for culprit in (Subset.of([index]) for index in culprits):
            if sampler.verdict(others := culprits - culprit) is Verdict.FAIL:
                cost = sampler.above_base(others) - sampler.above_base(culprits)
                shares.append(Share(culprit, cost, cost / sampler.above_base(EMPTY)))
        return tuple(shares)


def _one_hunk_fits(verdicts: Mapping[Probe, Verdict], suspects: Subset) -> bool:
    for probe, verdict in verdicts.items():
        suspects = suspects & probe.off if verdict is Verdict.PASS else suspects - probe.off
    return bool(suspects)


def _unconfirmed(found: Finding) -> Finding:
    return Finding(cluster=found.revert, kept=found.kept, stop=found.stop)


def _names_more(finer: Metric, found: Metric) -> bool:
    fractions = [share.fraction for share in finer.shares]
    return len(fractions) > len(found.shares) and min(fractions) >= _LEAST_SHARE


def _at_most(runs: int, steps: Steps[MeasuredFinding]) -> Steps[MeasuredFinding | None]:
    """None if the runs are not enough, or if they show that there is nothing to find."""
    try:
        probe = next(steps)
        for _ in range(runs):
            probe = steps.send((yield probe))
    except StopIteration as end:
        found: MeasuredFinding = end.value
        return found
    except NoDifferenceError:
        return None
    return None


# A search that starts over must get the very same outcomes, for the hints are cached by them.
@cache
def _outcome(verdict: Verdict, trace: Trace | None) -> Outcome:
    return Outcome(verdict, 0, trace=trace)
