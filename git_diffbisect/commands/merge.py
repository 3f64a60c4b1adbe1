"""Search a merge, and check that each of its sides passes without the other."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from git_diffbisect.commands.question import DiffSearch, GuideFor
from git_diffbisect.diff import Changes, Kind, Sides
from git_diffbisect.diff.merging import MergeSide, regions_by_side
from git_diffbisect.diff.sides import from_merge_base
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.report.model import Report
from git_diffbisect.search.criteria import judged
from git_diffbisect.search.investigation import Investigation
from git_diffbisect.search.model import Criterion, Finding, LogEntry, Probe, Purpose, Steps, Stop
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.subset import Subset

T = TypeVar("T")


def search_one_commit(
    repository: Repository, sides: Sides, search: Callable[[Sides], T], tell: Callable[[str], None]
) -> T:
    """A merge is searched with both of its sides, as long as the command passes where they fork."""
    widened = from_merge_base(repository, sides)
    if widened.parents:
        tell("That commit is a merge, so searching both of its sides, from their merge base.")
        try:
            return search(widened)
        except Refusal as refusal:
            if refusal.code not in ("base-does-not-pass", "too-many-regions"):
                raise
        tell("The search cannot start from the merge base, so starting from the first parent.")
    return search(sides)


class Merge:
    """Makes searches that end with a run of each side."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._by_side = regions_by_side(changes)
        self._alone: dict[MergeSide, Subset] = {}

    def new_search(self, problem: Problem, settings: Settings, guide_for: GuideFor) -> DiffSearch:
        # A side runs its own tests, but it needs the script that the command runs.
        new_scripts = (i for i in problem.scripts if self._changes[i].kind is Kind.ADDED)
        kept = problem.keepable[-1] | Subset.of(new_scripts)
        self._alone = {side: problem.regions - own - kept for side, own in self._by_side.items()}
        # A test of one side's new code cannot pass on the merge base, but passes on that side.
        bases = (problem.regions - off for off in reversed(self._alone.values()) if off)
        if more := [kept for kept in bases if kept not in problem.keepable]:
            problem = replace(problem, keepable=(*problem.keepable, *more, problem.keepable[-1]))
        return _CheckingSides(Investigation(problem, settings, guide_for), self._alone)

    def with_verdicts(self, report: Report) -> Report:
        verdicts = {probe.off: probe.verdict for probe in report.log if not probe.focused}
        seen = {side: verdicts[off] for side, off in self._alone.items() if off in verdicts}
        return replace(report, side_verdicts=seen)


class _CheckingSides:
    """The sides go last, for only by then is it known which tests were failing already."""

    def __init__(self, search: DiffSearch, alone: Mapping[MergeSide, Subset]) -> None:
        self._search, self._alone = search, alone
        self._checks: list[LogEntry] = []

    def steps(self) -> Steps[None]:
        yield from self._search.steps()
        tests = self._search.finding().tests
        criterion = Criterion(ignored=frozenset(tests.already_failing)) if tests else None
        for side, off in self._alone.items():
            earlier = [entry for entry in self.log() if entry.probe.off == off]
            if all(entry.focused for entry in earlier):
                probe = Probe(
                    off,
                    attempt=len(earlier),
                    clean=True,
                    criterion=criterion,
                    purpose=Purpose.WITNESS,
                    pass_chance=0.9,
                    is_unlike_earlier=True,
                    remark=f"Checking that {side} passes by itself.",
                )
                self._checks.append(LogEntry(probe, judged(criterion, off, (yield probe))))

    def finding(self, stop: Stop | None = None) -> Finding:
        return self._search.finding(stop)

    def log(self) -> list[LogEntry]:
        return self._search.log() + self._checks
