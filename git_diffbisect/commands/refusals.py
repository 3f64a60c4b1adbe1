"""Say why a search cannot start: what was seen, the likely cause, and what to do."""

import shutil
from collections.abc import Collection, Sequence

from git_diffbisect.errors import Refusal
from git_diffbisect.measure.sampler import NoDifferenceError
from git_diffbisect.probe.options import Probing
from git_diffbisect.probe.verdicts import SKIP
from git_diffbisect.report.numbers import with_spread
from git_diffbisect.search.model import Verdict
from git_diffbisect.search.preconditions import (
    AlreadyFailingError,
    BaseDoesNotPassError,
    FullIsFlakyError,
    PreconditionError,
)
from git_diffbisect.text import listed, printable, shell_word
from git_diffbisect.worktree.job import Ending, Run

_NOT_EXECUTABLE, _NOT_FOUND = 126, 127
_SKIPS_ITS_WORK = (
    "It skips its work when it is run again, as a build does: each timed run follows an untimed "
    "one, so have the command remove what it made."
)


class StartRefusal(Refusal):
    def __init__(self, code: str, headline: str, reasons: Sequence[str], output: str = "") -> None:
        label = "Likely causes" if len(reasons) > 1 else "Likely cause"
        lines = [f"{headline} {label}:", *(f"  - {reason}" for reason in reasons)]
        super().__init__(code, "\n".join(lines), output)
        self.headline = headline


class BaseRefusal(StartRefusal):
    pass


def refusal_of(
    error: PreconditionError,
    run: Run,
    options: Probing,
    doubts: list[str],
    servers: Sequence[str],
    is_fix: bool,
) -> Refusal:
    """`servers` were running outside the probes, and may have given both sides one answer."""
    outside = [
        f"It seems to talk to {server}, which is outside the probes, and gives base and full the "
        "same code or data. Have the command start its own, or reset it with --build."
        for server in servers
    ]
    if outside and isinstance(error, AlreadyFailingError):
        headline = "Base and full fail alike, but that may say nothing of the changes."
        reasons = [*outside, *doubts, "The tests already failed before these changes."]
        return BaseRefusal("base-does-not-pass", headline, reasons, run.output)
    return (for_fix if is_fix else refusal_for)(error, run, options, [*outside, *doubts])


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


def refusal_for(
    error: PreconditionError,
    run: Run,
    options: Probing,
    doubts: list[str],
    where: str = "with all the changes",
    flaky_option: str = "--flaky",
) -> Refusal:
    """`doubts` are reasons why a probe may not have tested its candidate.

    `where` names the side that should fail, and `flaky_option` is what allows it to fail seldom.
    """
    if refusal := _of_neither_side(error, run, options, where, flaky_option):
        return refusal
    if isinstance(error, NoDifferenceError):
        return _no_difference(error, options, doubts)
    if isinstance(error, BaseDoesNotPassError):
        return _base_does_not_pass(error, run, doubts)
    headline, reasons = _why_no_failure(error, run, doubts, where, flaky_option)
    if options.oracle.measures and run.ending in (Ending.EXITED, Ending.SIGNALLED):
        reasons = ["The command must exit 0 on both sides, for a run that fails is not measured."]
        if run.code == 0:
            reasons = ["The first group of --metric matches no number in its output."]
    return StartRefusal("full-does-not-fail", headline, reasons, run.output)


def _of_neither_side(
    error: PreconditionError, run: Run, options: Probing, where: str, flaky_option: str
) -> Refusal | None:
    if isinstance(error, FullIsFlakyError):
        return Refusal(
            "flaky",
            f"The command failed {where}, but not when it was run again, so that probe is "
            f"UNRESOLVED. If the failure shows only some of the time, add {flaky_option}.",
            run.output,
        )
    if run.ending is Ending.SETUP_FAILED:
        return Refusal(
            "setup-failed",
            "--setup failed in a worktree that holds all the changes; mend it, or if that is the "
            "failure to search for, make it part of the command.",
            run.output,
        )
    program, is_base = options.recipe.command[0], isinstance(error, BaseDoesNotPassError)
    is_missing = run.ending is Ending.EXITED and run.code in (_NOT_EXECUTABLE, _NOT_FOUND)
    if is_missing and not shutil.which(program) and (is_base or options.oracle.measures):
        return Refusal(
            "command-not-found",
            f"The command '{program}' was not found or is not executable; check its spelling and "
            "your PATH. For a shell line, use -- sh -c 'LINE'.",
            run.output,
        )
    return None


def _no_difference(error: NoDifferenceError, options: Probing, doubts: list[str]) -> Refusal:
    unit = options.oracle.unit
    base, full = (f"{with_spread(at, unit)} in {at.runs} runs" for at in (error.base, error.full))
    reasons = [
        *doubts,
        "The command does not reach the code that got worse.",
        *[_SKIPS_ITS_WORK] * options.oracle.slower,
        "The noise hides the difference: use a quieter machine or a larger input, or time only "
        "the work itself and read that with --metric.",
    ]
    headline = f"Base and full cannot be told apart: base gave {base}, and full {full}."
    return StartRefusal("no-difference", headline, reasons)


def for_fix(error: PreconditionError, run: Run, options: Probing, doubts: list[str]) -> Refusal:
    """The search of `fix` takes base for its failing side, and full for its passing one."""
    mistaken = "The changes break it, and do not fix it: use `git diffbisect run`."
    if refusal := _of_neither_side(error, run, options, "on the base", "--flaky"):
        return refusal
    if not isinstance(error, BaseDoesNotPassError):
        why = _why_no_failure(error, run, [*doubts, mistaken], "on the base", "--flaky")
        return StartRefusal("base-does-not-fail", *why, run.output)
    seen = error.outcome.reason or f"exit {error.outcome.exit_code}"
    headline = f"The command does not pass with all the changes either ({seen})."
    reasons = [*doubts, "The fix is not among these changes: name a later --target."]
    if run.ending is Ending.TIMED_OUT:
        reasons = ["It needs more time: raise --timeout."]
    return StartRefusal("full-does-not-pass", headline, reasons, run.output)


def fix_was_meant(typed: Sequence[str]) -> Refusal:
    command = " ".join(["git diffbisect fix", *map(shell_word, typed)])
    return Refusal(
        "full-does-not-fail",
        "The command passes with all the changes, so there is no failure to find. It fails on "
        f"the base, though. To find the hunks that fix it:\n  {command}",
    )


def _base_does_not_pass(error: PreconditionError, run: Run, doubts: list[str]) -> Refusal:
    reasons = [
        *doubts,
        "It already failed before these changes: search from an older commit, with --base REV "
        "alone or as --target REV..HEAD, or shrink the failure with `git diffbisect reduce`.",
        "It needs one of the changes in order to run at all: add --keep PATH.",
    ]
    if run.ending is Ending.TIMED_OUT:
        reasons = [
            "It needs more time: raise --timeout.",
            "It never ends there: try another --base.",
        ]
    seen = error.outcome.reason or f"exit {error.outcome.exit_code}"
    headline = f"The command does not pass on the base, without the changes ({seen})."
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


def _why_no_failure(
    error: PreconditionError, run: Run, doubts: list[str], where: str, flaky_option: str
) -> tuple[str, list[str]]:
    if error.outcome.verdict is Verdict.PASS:
        headline = f"The command passes {where}, so there is no failure to find."
        reasons = [
            *doubts,
            "It does not run the failing test, or exits 0 when that fails.",
            f"The failure shows only some of the time: add {flaky_option}.",
        ]
    else:
        headline = f"{where.capitalize()} the command is UNRESOLVED ({error.outcome.reason})."
        reasons = [_unresolved_advice(run)]
    return headline, reasons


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
