"""Say why a search cannot start: what was seen, the likely cause, and what to do."""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from git_diffbisect.errors import Refusal
from git_diffbisect.probe.verdicts import SKIP
from git_diffbisect.search.model import Verdict
from git_diffbisect.search.preconditions import (
    AlreadyFailingError,
    BaseDoesNotPassError,
    FullIsFlakyError,
    PreconditionError,
)
from git_diffbisect.text import listed, printable
from git_diffbisect.worktree.job import Ending, Run

_NOT_EXECUTABLE, _NOT_FOUND = 126, 127


class StartRefusal(Refusal):
    def __init__(self, code: str, headline: str, reasons: Sequence[str], output: str = "") -> None:
        label = "Likely causes" if len(reasons) > 1 else "Likely cause"
        lines = [f"{headline} {label}:", *(f"  - {reason}" for reason in reasons)]
        super().__init__(code, "\n".join(lines), output)
        self.headline = headline


class BaseRefusal(StartRefusal):
    pass


@dataclass(frozen=True)
class FailedStart:
    """A precondition that failed, and the run that showed it."""

    error: PreconditionError
    run: Run
    program: str  # the command's first word
    doubts: list[str]  # reasons why a probe may not have tested its candidate
    where: str = "with all the changes"  # the side that should fail
    flaky_option: str = "--flaky"  # what allows it to fail seldom

    @property
    def seen(self) -> str:
        return self.error.outcome.reason or f"exit {self.error.outcome.exit_code}"

    def of_neither_side(self) -> Refusal | None:
        if isinstance(self.error, FullIsFlakyError):
            return Refusal(
                "flaky",
                f"The command failed {self.where}, but not when it was run again, so that probe is "
                f"UNRESOLVED. If the failure shows only some of the time, add {self.flaky_option}.",
                self.run.output,
            )
        if self.run.ending is Ending.SETUP_FAILED:
            return Refusal(
                "setup-failed",
                "--setup failed in a worktree that holds all the changes; mend it, or if that is "
                "the failure to search for, make it part of the command.",
                self.run.output,
            )
        return self.missing_command() if isinstance(self.error, BaseDoesNotPassError) else None

    def missing_command(self) -> Refusal | None:
        run = self.run
        is_missing = run.ending is Ending.EXITED and run.code in (_NOT_EXECUTABLE, _NOT_FOUND)
        if not is_missing or shutil.which(self.program):
            return None
        return Refusal(
            "command-not-found",
            f"The command '{self.program}' was not found or is not executable; check its spelling "
            "and your PATH. For a shell line, use -- sh -c 'LINE'.",
            run.output,
        )

    def why_no_failure(self) -> tuple[str, list[str]]:
        """A headline and the likely causes, where the side that should fail did not."""
        outcome = self.error.outcome
        if outcome.verdict is not Verdict.PASS:
            headline = f"{self.where.capitalize()} the command is UNRESOLVED ({outcome.reason})."
            return headline, [_unresolved_advice(self.run)]
        return f"The command passes {self.where}, so there is no failure to find.", [
            *self.doubts,
            "It does not run the failing test, or exits 0 when that fails.",
            f"The failure shows only some of the time: add {self.flaky_option}.",
        ]


def refusal_for(start: FailedStart, reasons: Sequence[str] = ()) -> Refusal:
    """Where full should fail, and base should pass. `reasons` are for a full that does not."""
    if refusal := start.of_neither_side():
        return refusal
    if isinstance(start.error, BaseDoesNotPassError):
        return _base_does_not_pass(start)
    headline, usual = start.why_no_failure()
    return StartRefusal("full-does-not-fail", headline, reasons or usual, start.run.output)


def outside_server(server: str) -> str:
    return (
        f"It seems to talk to {server}, which is outside the probes, and gives base and full the "
        "same code or data. Have the command start its own, or reset it with --build."
    )


def alike_through_servers(start: FailedStart) -> Refusal:
    headline = "Base and full fail alike, but that may say nothing of the changes."
    reasons = [*start.doubts, "The tests already failed before these changes."]
    return BaseRefusal("base-does-not-pass", headline, reasons, start.run.output)


def may_need_build(sources: Collection[str]) -> str:
    return (
        f"{printable(listed(sorted(sources), most=3))} must be compiled, and the checkout holds a "
        "library that was built earlier. Unless the command builds it, add --build."
    )


def not_rebuilt(sources: Collection[str], run: Run) -> Refusal:
    return Refusal(
        "base-does-not-pass",
        f"Base fails just as full does, and nothing rebuilt {listed(sorted(sources), most=3)}, so "
        "both ran the library that you built earlier. Add --build 'YOUR BUILD COMMAND'.",
        run.output,
    )


def _base_does_not_pass(start: FailedStart) -> Refusal:
    error, run = start.error, start.run
    reasons = [
        *start.doubts,
        "It already failed before these changes: search from an older commit, with --base REV "
        "alone or as --target REV..HEAD, or shrink the failure with `git diffbisect reduce`.",
        "It needs one of the changes in order to run at all: add --keep PATH.",
    ]
    if run.ending is Ending.TIMED_OUT:
        reasons = [
            "It needs more time: raise --timeout.",
            "It never ends there: try another --base.",
        ]
    headline = f"The command does not pass on the base, without the changes ({start.seen})."
    if isinstance(error, AlreadyFailingError):
        names = printable(listed([str(test) for test in error.tests]))
        headline = (
            "The changes broke no test: each one that fails was already failing on the base "
            f"({names})."
        )
        if error.outcome.stopped_early:
            headline = (
                f"The runner stopped at a test that was already failing on the base ({names})."
            )
            reasons = ["The tests after it did not run: have the runner go on past a failure."]
    return BaseRefusal("base-does-not-pass", headline, reasons, run.output)


def _unresolved_advice(run: Run) -> str:
    if run.ending is Ending.TIMED_OUT:
        return (
            f"It hangs: it was stopped after {run.seconds:.0f} s. To search for the hang, give a "
            "--timeout that a passing run stays under; to wait longer, give a larger one."
        )
    if run.ending is Ending.BUILD_FAILED:
        return "The build is what fails: to search for that, make the build the command."
    if run.ending is Ending.LOST:
        return "It ran into a limit of the backend: raise that limit."
    if run.code == SKIP:
        return "Exit 125 means 'cannot be tested': have the command exit 1 for this failure."
    return "It fails in another way than --match, --exit-code or --crash asks for."
