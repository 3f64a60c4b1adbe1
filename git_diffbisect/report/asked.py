"""The questions that can be asked of a diff, each with the words of its answer."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class Words:
    remedy: str = "revert"  # what makes the failing side pass
    switch: str = "revert"  # what is done with hunks to get it, in four forms
    switches: str = "reverts"
    switching: str = "reverting"
    switched: str = "reverted"
    answer: str = "culprit"
    hunk: str = "culprit"  # one hunk of the answer
    tests: str = "broken"  # those that the search follows
    findings: str = "new"
    passing_side: str = "on base"
    cause: str = "Cause"
    companions: str = "in the failure, not to blame"
    takes_along: str = "revert also takes out"
    kept: str = "Kept applied during the search"
    only_tests: str = (
        "Only test code is reverted in {}. It may be wrong, or expect code that is not written yet."
    )


_FIX = Words(
    remedy="fix",
    switch="apply",
    switches="applies",
    switching="applying",
    switched="applied",
    answer="fix",
    hunk="fixing hunk",
    tests="fixed",
    findings="fixed",
    passing_side="with all the changes",
    cause="Base's failure",
    companions="that base does not need",
    takes_along="fix also changes",
    kept="Kept applied during the search, but not part of the fix",
    only_tests="The test was changed, and not the code that it tests: {}.",
)


class Asked(StrEnum):
    """What the culprits did. `commands/run.py` has the search that judges each."""

    BROKE = "broke"  # in a merge too
    FIXED = "fixed"  # base fails and full passes
    WORSENED = "worsened"  # a number
    TRIAGE = "triage"  # no culprit is searched for

    @property
    def base_fails(self) -> bool:
        """Then the answer is applied to base, and not reverted from full."""
        return self is Asked.FIXED

    @property
    def words(self) -> Words:
        return _FIX if self.base_fails else Words()
