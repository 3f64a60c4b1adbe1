"""Keep a reduction from slipping into another failure."""

import re
from collections.abc import Container, Sequence

from git_diffbisect.failure import Comparison, Failure, Likeness
from git_diffbisect.probe.options import Oracle
from git_diffbisect.search.model import Outcome, Verdict


class Sameness:
    """Stricter than a bisection, which has a passing run to prove its answer.

    `references` are failures of one tree. What differs between them is noise. `moving` are the
    files that may be edited.
    """

    def __init__(
        self, oracle: Oracle, moving: Container[str], references: Sequence[Outcome]
    ) -> None:
        self._oracle, self._references = oracle, references
        self._failures = [outcome.failure for outcome in references if outcome.failure]
        self._compare = Comparison(moving, self._failures)

    @property
    def is_noisy(self) -> bool:
        return len({failure.excerpt for failure in self._failures}) > 1

    def __call__(self, seen: Outcome) -> bool:
        if self._references[0].timed_out:
            return seen.timed_out
        if seen.verdict is not Verdict.FAIL:
            return False
        # A guess, made to look ahead, has no exit code.
        if self._oracle.is_explicit or seen.exit_code is None:
            return True
        if seen.exit_code not in {reference.exit_code for reference in self._references}:
            return False
        return seen.failure is None or any(self._same(f, seen.failure) for f in self._failures)

    def _same(self, reference: Failure, seen: Failure) -> bool:
        if {self._compare(reference, seen), self._compare(seen, reference)} != {Likeness.SAME}:
            return False
        if _origins(seen) not in map(_origins, self._failures):
            return False
        if reference.faults or reference.complaints:
            return True
        # Nothing reads like an error, so go by the last words, where those are steady.
        endings = set(map(_last_line, self._failures))
        return len(endings) > 1 or _last_line(seen) in endings


def _origins(failure: Failure) -> set[tuple[str, str]]:
    """The project's innermost function in each stack. The same words from elsewhere are a slip."""
    stacks = ([frame for frame in fault.frames if frame.in_project] for fault in failure.faults)
    # Compilers number their closures.
    return {(own[-1].path, re.sub(r"\d+", "", own[-1].function)) for own in stacks if own}


def _last_line(failure: Failure) -> str:
    return failure.excerpt.rpartition("\n")[2]
