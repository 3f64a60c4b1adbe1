"""Find the hunks that make a failing base pass: the search of `run`, seen in a mirror.

The search reverts hunks of a failing tree until it passes. Here the failing tree is base, so
whatever the search reverts is really applied. Nothing but this module knows of that exchange.
"""

from dataclasses import dataclass, replace
from functools import cache

from git_diffbisect.commands.question import GuideFor
from git_diffbisect.diff import Changes
from git_diffbisect.search.investigation import Investigation
from git_diffbisect.search.lookahead import is_guess
from git_diffbisect.search.mirror import MirroredGuide
from git_diffbisect.search.model import (
    Finding,
    LogEntry,
    Outcome,
    Probe,
    Purpose,
    Steps,
    Stop,
    Verdict,
    relayed,
)
from git_diffbisect.search.preconditions import (
    Ends,
    FullDoesNotFailError,
    PreconditionError,
    base_probe,
)
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.search.shortcuts import Reason, Shortcut
from git_diffbisect.subset import EMPTY, Subset

_OPPOSITES = {Purpose.FULL: Purpose.BASE, Purpose.BASE: Purpose.FULL}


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


class Fixing:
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


class BaseCheck:
    """Where `run` finds that full passes, one run of base tells whether `fix` was meant."""

    def __init__(self, problem: Problem) -> None:
        self.fails = False
        self._probe = base_probe(problem, problem.regions - problem.keepable[0], traced=False)

    def steps(self) -> Steps[None]:
        self.fails = (yield self._probe).verdict is Verdict.FAIL
