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
    headline: str = "Found {culprits} among {total}: {verdict} with {them} reverted."
    the_answer: tuple[str, str] = "the culprit", "the culprits"
    did: tuple[str, str] = "broke", "brought"  # to tests, and to findings
    does: str = "breaks"  # to the command
    makes_base: str = "fail"
    witness: str = ""  # if it is said in one way, whatever its size
    disagreement: tuple[str, str] = (  # why the search stopped, and how to go on
        "The same code both passed and failed, so the test may be flaky.",
        "run it again with --flaky",
    )
    # Of tests that fail on both sides: as a rule, and where no old package was installed.
    on_both_sides: tuple[str, str] = (
        "Already {state} on base, and ignored: {names}.",
        "Also {state} on base, and ignored: {names}. But base may have run with the new packages, "
        "so an upgrade in this diff may be the cause.",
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
    headline="Found a fix of {share}: {verdict} on base with {them} applied.",
    the_answer=("the fix", "the fix"),
    did=("fixes", "fixes"),
    witness="Full fails without {}.",
    on_both_sides=(
        "Still {state} with all the changes, and ignored: {names}.",
        "Still {state} with all the changes, and ignored: {names}. No package was installed, so an "
        "upgrade in this diff may yet fix them.",
    ),
)
_WORSE = Words(
    does="worsens",
    makes_base="worse",
    disagreement=("New runs did not bear out the revert.", "run it again on a quieter machine"),
)


class Asked(StrEnum):
    """What the culprits did. Each names a question of `commands/questions/`."""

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
        return {Asked.FIXED: _FIX, Asked.WORSENED: _WORSE}.get(self, Words())
