"""What every question provides. The defaults are for a full that fails and a base that passes."""

from functools import partial
from typing import ClassVar

from git_diffbisect.commands.refusals import FailedStart, refusal_for
from git_diffbisect.commands.searches import GuideFor
from git_diffbisect.commands.wording import candidate_of, with_manner
from git_diffbisect.diff import Changes, Sides, Source
from git_diffbisect.diff.sides import from_merge_base, unseen_edits
from git_diffbisect.ecosystems.projects import find_projects
from git_diffbisect.edits import SyntaxAlignment
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.probe.driver import Driver
from git_diffbisect.report.asked import Asked
from git_diffbisect.report.model import Report
from git_diffbisect.search.investigation import Investigation
from git_diffbisect.search.model import DiffSearch, Finding, Probe
from git_diffbisect.search.preconditions import PreconditionError
from git_diffbisect.search.settings import Problem, Settings

_NOTHING_CHANGED = {
    Source.WORKING_TREE: "The working tree is the same as the base, so there is nothing to search; "
    "for committed changes, name them, as in --target main..HEAD or --target 'HEAD^!'.",
    Source.INDEX: "The index is the same as the base, so there is nothing to search; "
    "stage some changes, or drop --staged.",
    Source.COMMIT: "The target is the same as the base, so there is nothing to search; "
    "name a range, as in --target main..feature or --target 'HEAD^!'.",
    Source.MERGE: "The merge is the same as its base, so there is nothing to search.",
}


class Question:
    asked: ClassVar[Asked]  # its name in stored results, with the words of its answer
    # A runner's record and a manual search say that tests fail on full, and no more.
    builds_on_earlier_runs: ClassVar[bool] = False

    def changes(self, repository: Repository, sides: Sides, by_package: bool = False) -> Changes:
        if sides.base_tree == sides.full_tree:
            lines = [_NOTHING_CHANGED[sides.source], *unseen_edits(repository, sides)]
            raise Refusal("empty-diff", "\n".join(lines))
        projects = find_projects(repository, sides) if by_package else ()
        align = partial(SyntaxAlignment, onto_base=self.asked.base_fails)
        return Changes(repository, sides, projects, align)

    def widened(self, repository: Repository, commit: Sides) -> Sides:
        """What is searched first for `REV^!`."""
        return from_merge_base(repository, commit)

    def search(
        self, changes: Changes, problem: Problem, settings: Settings, guide_for: GuideFor
    ) -> DiffSearch:
        return Investigation(problem, settings, guide_for)

    def describe(self, changes: Changes, probe: Probe) -> str:
        return with_manner(self.candidate(changes, probe), probe)

    def candidate(self, changes: Changes, probe: Probe) -> str:
        return candidate_of(changes, probe)

    def redirection(
        self, error: PreconditionError, driver: Driver, problem: Problem
    ) -> Refusal | None:
        """If the search cannot start because another question was meant, the way to ask that."""
        return None

    def refusal(self, start: FailedStart) -> Refusal:
        return refusal_for(start)

    def completed(
        self, report: Report, changes: Changes, problem: Problem, finding: Finding
    ) -> Report:
        """The report, with what only this question found."""
        return report
