"""`run`: which hunks make the command fail?"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from git_diffbisect.commands.questions.merge import MergeSearch, side_verdicts
from git_diffbisect.commands.questions.question import Question
from git_diffbisect.commands.searches import GuideFor
from git_diffbisect.diff import Changes
from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.probe.driver import Driver
from git_diffbisect.report.asked import Asked
from git_diffbisect.report.model import Report
from git_diffbisect.search.model import DiffSearch, Finding, Steps, Verdict
from git_diffbisect.search.preconditions import PreconditionError, base_probe
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.text import shell_word


@dataclass(frozen=True)
class Broke(Question):
    asked, builds_on_earlier_runs = Asked.BROKE, True
    typed: tuple[str, ...] = ()  # the arguments after the subcommand, to suggest another with

    def search(
        self, changes: Changes, problem: Problem, settings: Settings, guide_for: GuideFor
    ) -> DiffSearch:
        search = MergeSearch if changes.sides.parents else super().search
        return search(changes, problem, settings, guide_for)

    def redirection(
        self, error: PreconditionError, driver: Driver, problem: Problem
    ) -> Refusal | None:
        passes = error.outcome.verdict is Verdict.PASS and not error.probe.name
        with suppress(RuntimeFault):  # a crash of base must not hide why the search cannot start
            if passes and driver.drive(partial(_BaseCheck, problem))[0].fails:
                command = " ".join(["git diffbisect fix", *map(shell_word, self.typed)])
                return Refusal(
                    "full-does-not-fail",
                    "The command passes with all the changes, so there is no failure to find. It "
                    f"fails on the base, though. To find the hunks that fix it:\n  {command}",
                )
        return None

    def completed(
        self, report: Report, changes: Changes, problem: Problem, finding: Finding
    ) -> Report:
        return replace(report, side_verdicts=side_verdicts(changes, problem, report))


class _BaseCheck:
    def __init__(self, problem: Problem) -> None:
        self.fails = False
        self._probe = base_probe(problem, problem.regions - problem.keepable[0], traced=False)

    def steps(self) -> Steps[None]:
        self.fails = (yield self._probe).verdict is Verdict.FAIL
