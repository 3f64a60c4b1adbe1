"""Judge a run: the left-hand table of exit codes, and the options that refine it."""

import re
import signal
from dataclasses import dataclass
from pathlib import Path

from git_diffbisect.ecosystems.output.reader import FailureReader
from git_diffbisect.errors import RuntimeFault
from git_diffbisect.probe.options import Oracle
from git_diffbisect.search.model import Outcome, Verdict
from git_diffbisect.text import without_escapes
from git_diffbisect.worktree.job import Ending, Run

SKIP = 125
_FIRST_SIGNAL_CODE = 128
_HIGHEST_CODE = 255


@dataclass(frozen=True)
class Judge:
    oracle: Oracle
    reader: FailureReader

    def outcome(self, run: Run, output: Path) -> Outcome:
        """Raises if the run means that the search must be abandoned."""
        if run.ending is Ending.TIMED_OUT:
            return Outcome(Verdict.UNRESOLVED, reason="timed out", timed_out=True)
        if run.ending is Ending.LOST or run.code is None:
            return Outcome(Verdict.UNRESOLVED, reason="the backend cut it short")
        code = run.code + _FIRST_SIGNAL_CODE if run.ending is Ending.SIGNALLED else run.code
        if code == 0:
            return Outcome(Verdict.PASS, 0, trace=run.trace)
        reason = self._objection(run, code, output)
        failure = None if self.oracle.exit_code_only else self.reader.read(run.output, code)
        verdict = Verdict.UNRESOLVED if reason else Verdict.FAIL
        return Outcome(verdict, code, reason, failure, trace=run.trace)

    def _objection(self, run: Run, code: int, output: Path) -> str:
        """Why this is not the failure; empty if it is."""
        oracle = self.oracle
        if run.ending is Ending.BUILD_FAILED:
            return "--build failed"
        crashed = code >= _FIRST_SIGNAL_CODE
        if code != oracle.exit_code and not (crashed and oracle.crash):
            if crashed and oracle.aborts:
                raise _abandoned(run, code)
            if crashed:
                return "it crashed, and --crash was not given"
            if code == SKIP:
                return "exit 125"
            if oracle.exit_code is not None:
                return f"the exit code is not {oracle.exit_code}"
            if oracle.crash:
                return "it failed without a crash"
        if oracle.match and not oracle.match.search(_whole_output(run, output)):
            return "the output does not match"
        return ""


def _whole_output(run: Run, output: Path) -> str:
    kept = output.read_text("utf-8", "replace") if output.exists() else ""
    return without_escapes(f"{run.output}\n{kept}")


def counting_runner_advice(output: str, code: int) -> str:
    """mocha exits with its number of failures, which from 125 on means something else here."""
    counts = re.findall(r"^\s*(\d+) failing$", without_escapes(output), re.MULTILINE)
    if not counts or min(int(counts[-1]), _HIGHEST_CODE) != code:
        return ""
    return (
        f"mocha exits with its number of failures, and {code} is a code that git bisect reserves; "
        "add --bail to it, or run `git diffbisect -- sh -c 'YOUR COMMAND || exit 1'`."
    )


def _abandoned(run: Run, code: int) -> RuntimeFault:
    if run.ending is Ending.SIGNALLED:
        what = f"was killed by signal {run.code} ({signal.strsignal(code - _FIRST_SIGNAL_CODE)})"
    else:
        what = f"exited with {code}"
    advice = counting_runner_advice(run.output, code) or (
        "If a crash is the failure that you are looking for, add --crash; if it is not, have the "
        "command exit 125 in its place."
    )
    return RuntimeFault(
        "command-aborted", f"The command {what}, which aborts the run. {advice}", run.output
    )
