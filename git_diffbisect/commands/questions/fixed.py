"""`fix`: which hunks make a failing base pass? It is the search of `run`, seen in a mirror.

The search reverts hunks of a failing tree until it passes. Here the failing tree is base, so
whatever the search reverts is really applied.
"""

from dataclasses import dataclass, replace
from functools import cache

from git_diffbisect.commands.questions.question import Question
from git_diffbisect.commands.refusals import FailedStart, StartRefusal
from git_diffbisect.commands.searches import GuideFor
from git_diffbisect.commands.wording import named
from git_diffbisect.diff import Changes, Sides
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.report.asked import Asked
from git_diffbisect.search.investigation import Investigation
from git_diffbisect.search.lookahead import is_guess
from git_diffbisect.search.mirror import MirroredGuide
from git_diffbisect.search.model import (
    DiffSearch,
    Finding,
    LogEntry,
    Outcome,
    Probe,
    Purpose,
    Steps,
    Stop,
    relayed,
)
from git_diffbisect.search.preconditions import (
    BaseDoesNotPassError,
    Ends,
    FullDoesNotFailError,
    PreconditionError,
)
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.search.shortcuts import Reason, Shortcut
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.worktree.job import Ending

_OPPOSITES = {Purpose.FULL: Purpose.BASE, Purpose.BASE: Purpose.FULL}


class Fixed(Question):
    asked = Asked.FIXED

    def changes(self, repository: Repository, sides: Sides, by_package: bool = False) -> Changes:
        if not sides.base_commit:
            message = "A root commit has no base that could be fixed; name a later one."
            raise Refusal("usage", message)
        return super().changes(repository, sides, by_package)

    def widened(self, repository: Repository, commit: Sides) -> Sides:
        return commit

    def search(
        self, changes: Changes, problem: Problem, settings: Settings, guide_for: GuideFor
    ) -> DiffSearch:
        return _Fixing(changes, problem, settings, guide_for)

    def candidate(self, changes: Changes, probe: Probe) -> str:
        if not probe.off:
            return "full"
        if probe.purpose is Purpose.FULL:
            return f"base, keeping {named(changes, probe.kept)}" if probe.kept else "base"
        if probe.purpose is Purpose.WITNESS:
            return f"{named(changes, probe.off)} reverted"
        return f"base with {named(changes, changes.complement(probe.off) - probe.kept)}"

    def refusal(self, start: FailedStart) -> Refusal:
        """The search's own errors take base for full, and full for base."""
        start, doubts = replace(start, where="on the base"), start.doubts
        if refusal := start.of_neither_side():
            return refusal
        if not isinstance(start.error, BaseDoesNotPassError):
            mistaken = "The changes break it, and do not fix it: use `git diffbisect run`."
            why = replace(start, doubts=[*doubts, mistaken]).why_no_failure()
            return StartRefusal("base-does-not-fail", *why, start.run.output)
        headline = f"The command does not pass with all the changes either ({start.seen})."
        reasons = [*doubts, "The fix is not among these changes: name a later --target."]
        if start.run.ending is Ending.TIMED_OUT:
            reasons = ["It needs more time: raise --timeout."]
        return StartRefusal("full-does-not-pass", headline, reasons, start.run.output)


@dataclass(frozen=True)
class _Mirror:
    changes: Changes
    kept: Subset

    def off(self, applied: Subset) -> Subset:
        """What to revert from full in order to get base with these regions and pieces."""
        return self.changes.complement(applied | self.kept)

    def probe(self, probe: Probe) -> Probe:
        """Its purpose stays, for the timeouts go by which side is the failing one."""
        return replace(probe, off=self.off(probe.off), kept=self.kept)


class _Fixing:
    """Changed tests stay applied, as long as base fails with them."""

    def __init__(
        self, changes: Changes, problem: Problem, settings: Settings, guide_for: GuideFor
    ) -> None:
        shortcuts = self._shortcuts = settings.shortcuts
        # A base that passes with some tests may fail with them once these have been given up.
        setting = tuple(map(shortcuts.gave_up, (Shortcut.INSTALLED_PACKAGES, Shortcut.OVERLAYS)))
        kept = next(
            kept
            for kept in problem.keepable
            if not shortcuts.gave_up(Shortcut.KEPT_TESTS, (kept, setting))
        )
        self._could_keep_less = [(kept, setting)] if kept != problem.keepable[-1] else []
        mirror = self._mirror = _Mirror(changes, kept)
        regions, tests, scripts = problem.regions, problem.tests, problem.scripts
        self._search = Investigation(
            replace(
                problem,
                regions=regions - kept,
                keepable=(EMPTY,),
                tests=tests - kept,
                scripts=scripts - kept,
            ),
            settings,
            lambda ends: MirroredGuide(guide_for(_forwards(ends)), mirror),
        )

    def steps(self) -> Steps[None]:
        try:
            yield from relayed(self._search.steps(), self._answer)
        except PreconditionError as error:
            if isinstance(error, FullDoesNotFailError) and self._could_keep_less:
                self._shortcuts.contradict(Reason.PASSES_WITH_KEPT_TESTS, self._could_keep_less)
            error.probe = self._mirror.probe(error.probe)
            raise

    def finding(self, stop: Stop | None = None) -> Finding:
        return replace(self._search.finding(stop), kept=self._mirror.kept, trace=None)

    def log(self) -> list[LogEntry]:
        def forwards(probe: Probe) -> Probe:
            purpose = _OPPOSITES.get(probe.purpose, probe.purpose)
            return replace(self._mirror.probe(probe), purpose=purpose)

        return [replace(e, probe=forwards(e.probe)) for e in self._search.log()]

    def _answer(self, probe: Probe) -> Steps[Outcome]:
        return (yield self._mirror.probe(probe))


# Replays of a search must get the very same ends, for the hints are cached by them.
@cache
def _forwards(ends: Ends) -> Ends:
    """The hints want each side's trace under the name that the diff gives that side."""
    if is_guess(ends.base):
        return ends
    return replace(ends, base=replace(ends.base, trace=ends.full_trace), full_trace=ends.base.trace)
