"""Put marks into the traced runs of full, and keep them from deciding a verdict."""

from dataclasses import replace
from functools import cached_property

from git_diffbisect.diff import Changes
from git_diffbisect.ecosystems.marks import MarkedFiles
from git_diffbisect.files import Overlay
from git_diffbisect.search.model import Outcome, Probe, Verdict
from git_diffbisect.worktree.job import Run


class Marking:
    def __init__(self, changes: Changes | None) -> None:
        self._changes = changes

    @cached_property
    def _files(self) -> MarkedFiles | None:
        return MarkedFiles(self._changes) if self._changes else None

    def _files_of(self, probe: Probe) -> MarkedFiles | None:
        files = self._files if probe.traced and not probe.off else None
        return files if files and files.overlay else None

    def overlay(self, probe: Probe) -> Overlay:
        files = self._files_of(probe)
        return files.overlay if files else {}

    def read(self, probe: Probe, run: Run) -> Run:
        """A marked run always has a trace, which tells the search that it was not a plain one."""
        files = self._files_of(probe)
        return replace(run, trace=files.read(run.trace)) if files else run

    def checked(self, probe: Probe, run: Run, outcome: Outcome) -> Outcome:
        """A failure that came before any test may be a compiler's or a linter's, over the marks."""
        if not self._files_of(probe) or not outcome.failure or not run.trace:
            return outcome
        has_fired = bool(run.trace.idle_lines)
        if any(r.test.name for r in run.results) or (has_fired and not outcome.failure.broken):
            return outcome
        reason = "tracing may have caused this failure"
        return replace(outcome, verdict=Verdict.UNRESOLVED, reason=reason, failure=None, tests=None)
