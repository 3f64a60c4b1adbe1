"""`--slower` and `--metric`: which hunks make a number worse?"""

from dataclasses import dataclass, replace

from git_diffbisect.commands.questions.question import Question
from git_diffbisect.commands.refusals import FailedStart, StartRefusal, refusal_for
from git_diffbisect.commands.searches import GuideFor
from git_diffbisect.diff import Changes
from git_diffbisect.errors import Refusal
from git_diffbisect.measure.measuring import Measuring
from git_diffbisect.measure.metric import MeasuredFinding
from git_diffbisect.measure.sampler import NoDifferenceError
from git_diffbisect.report.asked import Asked
from git_diffbisect.report.model import Report
from git_diffbisect.report.numbers import with_spread
from git_diffbisect.search.model import DiffSearch, Finding
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.worktree.job import Ending

_SKIPS_ITS_WORK = (
    "It skips its work when it is run again, as a build does: each timed run follows an untimed "
    "one, so have the command remove what it made."
)


@dataclass(frozen=True)
class Worsened(Question):
    asked = Asked.WORSENED
    is_time: bool

    @property
    def _unit(self) -> str:
        return "s" if self.is_time else ""

    def search(
        self, changes: Changes, problem: Problem, settings: Settings, guide_for: GuideFor
    ) -> DiffSearch:
        return Measuring(problem, settings, guide_for)

    def refusal(self, start: FailedStart) -> Refusal:
        error, run = start.error, start.run
        if isinstance(error, NoDifferenceError):
            return self._no_difference(error, start.doubts)
        if run.ending not in (Ending.EXITED, Ending.SIGNALLED):
            return refusal_for(start)
        reason = "The command must exit 0 on both sides, for a run that fails is not measured."
        if run.code == 0:
            reason = "The first group of --metric matches no number in its output."
        return start.missing_command() or refusal_for(start, reasons=[reason])

    def completed(
        self, report: Report, changes: Changes, problem: Problem, finding: Finding
    ) -> Report:
        metric = finding.metric if isinstance(finding, MeasuredFinding) else None
        return replace(report, metric=metric, unit=self._unit)

    def _no_difference(self, error: NoDifferenceError, doubts: list[str]) -> Refusal:
        levels = (error.base, error.full)
        base, full = (f"{with_spread(at, self._unit)} in {at.runs} runs" for at in levels)
        reasons = [
            *doubts,
            "The command does not reach the code that got worse.",
            *[_SKIPS_ITS_WORK] * self.is_time,
            "The noise hides the difference: use a quieter machine or a larger input, or time only "
            "the work itself and read that with --metric.",
        ]
        headline = f"Base and full cannot be told apart: base gave {base}, and full {full}."
        return StartRefusal("no-difference", headline, reasons)
