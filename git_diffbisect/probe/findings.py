"""Decide in which runs a linter's or a type checker's findings count as tests."""

from git_diffbisect.ecosystems.generic.diagnostics import nothing_found
from git_diffbisect.ecosystems.output.reader import FailureReader
from git_diffbisect.failure.results import CHECKER, Result, Test
from git_diffbisect.search.model import Probe, Purpose
from git_diffbisect.worktree.job import Ending, Run


class Findings:
    def __init__(self, reader: FailureReader) -> None:
        self._reader = reader
        self._at_the_ends: set[Test] = set()  # full and base are run before any other candidate

    def of(self, probe: Probe, run: Run, output: str) -> list[Result]:
        """Empty where the run is better taken as a whole, as one that did not build is."""
        if probe.criterion is None or run.ending is not Ending.EXITED:
            return []
        followed = probe.criterion.tests
        if followed and not any(test.runner == CHECKER for test in followed):
            return []
        if run.code == 0:
            return nothing_found()
        results = [] if run.results else self._reader.findings(output)
        found = {result.test for result in results if not result.passed}
        if probe.purpose in (Purpose.FULL, Purpose.BASE):
            self._at_the_ends |= found
        # A type error that neither end has shows which hunks need each other.
        is_mismatch = followed and found.difference(self._at_the_ends, followed)
        return [] if is_mismatch and self._reader.read(run.output, 1).broken else results
