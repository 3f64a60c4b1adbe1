"""Searches with no repository: the bug is a formula over region names."""

from contextlib import suppress
from dataclasses import dataclass
from string import ascii_lowercase

from git_diffbisect.search.guide import Guide
from git_diffbisect.search.investigation import Investigation
from git_diffbisect.search.ladder import Ladder
from git_diffbisect.search.model import Finding, Outcome, Stop, Verdict
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.search.shortcuts import ALWAYS_TAKEN, Shortcuts
from git_diffbisect.subset import Subset

PASS = Outcome(Verdict.PASS, 0)
FAIL = Outcome(Verdict.FAIL, 1)
SKIP = Outcome(Verdict.UNRESOLVED, 125)


def formula(fails, skips="False"):
    """An oracle from Python expressions over a, b, c…, each true where that region is applied."""

    def oracle(off):
        applied = {name: index not in off for index, name in enumerate(ascii_lowercase)}
        if eval(skips, applied):
            return SKIP
        return FAIL if eval(fails, applied) else PASS

    return oracle


def letters(subset):
    return "".join(ascii_lowercase[index] for index in subset)


def regions(names):
    return Subset.of(map(ascii_lowercase.index, names))


def investigation(size, guide=None, problem=None, **settings):
    guide = guide or Guide()
    whole = Problem(Subset.span(range(size)), **(problem or {}))

    def attempt(shortcuts):
        return Investigation(whole, Settings(shortcuts=shortcuts, **settings), lambda ends: guide)

    return Ladder(attempt, Shortcuts(ALWAYS_TAKEN))


@dataclass
class Searched:
    size: int
    finding: Finding
    log: list

    @property
    def runs(self):
        return sum(not entry.memoized for entry in self.log)

    @property
    def culprits(self):
        return letters(self.finding.culprits)

    @property
    def witnesses(self):
        return sorted(letters(cause.witness) for cause in self.finding.causes)

    def transcript(self):
        """A line for each run: the regions that were applied, and the verdict."""
        return [
            "".join("." if i in entry.probe.off else ascii_lowercase[i] for i in range(self.size))
            + f" {entry.outcome.verdict} {entry.probe.purpose}"
            for entry in self.log
            if not entry.memoized
        ]


def search(size, oracle, budget=5000, **options):
    return search_probes(size, lambda probe: oracle(probe.off), budget, **options)


def search_probes(size, run, budget=5000, **options):
    searching = investigation(size, **options)
    steps, stop = searching.steps(), None
    with suppress(StopIteration):
        probe = next(steps)
        for _ in range(budget):
            probe = steps.send(run(probe))
        stop = Stop.PROBES
    return Searched(size, searching.finding(stop), searching.log())
