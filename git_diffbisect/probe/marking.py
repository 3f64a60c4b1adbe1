"""Put marks into the traced runs of full and base, and keep them from deciding a verdict."""

from dataclasses import replace
from functools import cache, partial

from git_diffbisect.diff import Changes
from git_diffbisect.ecosystems.marks import MarkedFiles
from git_diffbisect.files import Overlay
from git_diffbisect.search.model import Outcome, Probe, Purpose, Verdict
from git_diffbisect.worktree.job import Run


class Marking:
    def __init__(self, changes: Changes | None) -> None:
        self._files = changes and cache(partial(MarkedFiles, changes))

    def _files_of(self, probe: Probe) -> MarkedFiles | None:
        files = self._files(probe.off) if self._files and probe.traced else None
        return files if files and files.overlay else None

    def overlay(self, probe: Probe) -> Overlay:
        files = self._files_of(probe)
        return files.overlay if files else {}

    def read(self, probe: Probe, run: Run) -> Run:
        """A marked run always has a trace, which tells the search that it was not a plain one."""
        files = self._files_of(probe)
        return replace(run, trace=files.read(run.trace)) if files else run

    def checked(self, probe: Probe, run: Run, outcome: Outcome) -> Outcome:
        """A failure that came before any test may be a compiler's or a linter's, over the marks.

        On the side that should pass, the search itself checks a failure with a plain run.
        """
        is_marked = probe.purpose is not Purpose.BASE and self._files_of(probe)
        if not is_marked or not outcome.failure or not run.trace:
            return outcome
        has_fired = bool(run.trace.idle_lines)
        if any(r.test.name for r in run.results) or (has_fired and not outcome.failure.broken):
            return outcome
        reason = "tracing may have caused this failure"
        return replace(outcome, verdict=Verdict.UNRESOLVED, reason=reason, failure=None, tests=None)
