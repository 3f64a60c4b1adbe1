"""Search a merge, and check that each of its sides passes without the other."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

from git_diffbisect.commands.searches import GuideFor
from git_diffbisect.diff import Changes, Kind
from git_diffbisect.diff.merging import MergeSide, regions_by_side
from git_diffbisect.report.model import Report
from git_diffbisect.search.criteria import judged
from git_diffbisect.search.investigation import Investigation
from git_diffbisect.search.model import (
    Criterion,
    Finding,
    LogEntry,
    Probe,
    Purpose,
    Steps,
    Stop,
    Verdict,
)
from git_diffbisect.search.parameters import LIKELY
from git_diffbisect.search.preconditions import PreconditionError
from git_diffbisect.search.settings import Effort, Problem, Settings
from git_diffbisect.subset import EMPTY, Subset

_regions_by_side = cache(regions_by_side)  # looking ahead starts a search many times over


def _sides_alone(changes: Changes, problem: Problem) -> dict[MergeSide, Subset]:
    """For each side, the candidate that is that side by itself."""
    # A side runs its own tests, but it needs the script that the command runs.
    new_scripts = (index for index in problem.scripts if changes[index].kind is Kind.ADDED)
    kept = problem.keepable[-1] | Subset.of(new_scripts)
    return {side: problem.regions - own - kept for side, own in _regions_by_side(changes).items()}


def side_verdicts(changes: Changes, problem: Problem, report: Report) -> dict[MergeSide, Verdict]:
    seen = {probe.off: probe.verdict for probe in report.log if not probe.focused}
    return {side: seen[off] for side, off in _sides_alone(changes, problem).items() if off in seen}


class MergeSearch:
    """The sides go last, for only by then is it known which tests were failing already."""

    def __init__(
        self, changes: Changes, problem: Problem, settings: Settings, guide_for: GuideFor
    ) -> None:
        alone = _sides_alone(changes, problem)
        # A test of one side's new code cannot pass on the merge base, but passes on that side.
        bases = (problem.regions - off for off in reversed(alone.values()) if off)
        if more := [kept for kept in bases if kept not in problem.keepable]:
            problem = replace(problem, keepable=(*problem.keepable, *more, problem.keepable[-1]))
        self._problem, self._settings, self._guide_for = problem, settings, guide_for
        self._changes, self._alone = changes, alone
        self._search = Investigation(problem, settings, guide_for)
        self._checks: list[LogEntry] = []
        self._other_end: Investigation | None = None
        self._clash = EMPTY  # a witness with both ends, where the search's own has only one

    def steps(self) -> Steps[None]:
        yield from self._search.steps()
        yield from self._check_sides()
        if self._settings.effort is not Effort.FAST and (side := self._side_of_one_end()):
            yield from self._find_other_end(side)

    def finding(self, stop: Stop | None = None) -> Finding:
        found = self._search.finding(stop)
        if not self._clash:
            return found
        cause = replace(found.causes[0], witness=self._clash, witness_minimal=False)
        return replace(found, causes=(cause,))

    def log(self) -> list[LogEntry]:
        log = self._search.log() + self._checks
        made = {entry.probe for entry in log}
        later = self._other_end.log() if self._other_end else []
        return log + [entry for entry in later if not (entry.memoized or entry.probe in made)]

    def _check_sides(self) -> Steps[None]:
        tests = self._search.finding().tests
        ignored = frozenset((*tests.already_failing, *tests.flaky) if tests else ())
        criterion = Criterion(forgiving=True, ignored=ignored) if tests else None
        for side, off in self._alone.items():
            earlier = [entry for entry in self.log() if entry.probe.off == off]
            if all(entry.focused for entry in earlier):
                probe = Probe(
                    off,
                    attempt=len(earlier),
                    clean=True,
                    criterion=criterion,
                    purpose=Purpose.WITNESS,
                    pass_chance=LIKELY,
                    is_unlike_earlier=True,
                    remark=f"Checking that {side} passes by itself.",
                )
                self._checks.append(LogEntry(probe, judged(criterion, (yield probe))))

    def _side_of_one_end(self) -> MergeSide | None:
        """The culprits' side, if it passes alone and the witness does not tell the other end.

        Half of a rename fails on base just as the clash does, and so can pass for its witness.
        """
        found = self._search.finding()
        if len(found.causes) != 1:
            return None
        cause, culprits = found.causes[0], Subset.of(map(self._changes.whole, found.culprits))
        passed = {entry.probe.off for entry in self.log() if entry.outcome.verdict is Verdict.PASS}
        for side, other in self._alone.items():
            is_whole = len(other) > 1 and other <= cause.witness and not cause.witness_minimal
            is_vague = is_whole or cause.witness & other in (EMPTY, cause.witness)
            if is_vague and other in passed and not other & (culprits | found.kept):
                return side
        return None

    def _find_other_end(self, side: MergeSide) -> Steps[None]:
        """Search the other side, with all of this one kept."""
        kept = self._problem.regions - self._alone[side]
        shortcuts = replace(self._settings.shortcuts, available=frozenset())  # the answer stands
        settings = replace(self._settings, lines=False, confirm=0, shortcuts=shortcuts)
        search = Investigation(
            replace(self._problem, keepable=(kept,), preview=Problem.preview),
            settings,
            self._guide_for,
        )
        self._other_end = search
        with suppress(PreconditionError):
            yield from search.steps()
        if causes := search.finding().causes:
            self._clash = (kept - self._search.finding().kept) | causes[0].witness
