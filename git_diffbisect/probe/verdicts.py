"""Judge a run: the left-hand table of exit codes, and the options that refine it."""

import math
import re
import signal
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from git_diffbisect.ecosystems.output.reader import FailureReader
from git_diffbisect.ecosystems.runners import all_runners, hidden_runner
from git_diffbisect.ecosystems.syntax import is_test_path
from git_diffbisect.errors import RuntimeFault
from git_diffbisect.failure import Failure
from git_diffbisect.failure.results import OTHER_STEPS, Result, Results
from git_diffbisect.probe.findings import Findings
from git_diffbisect.probe.options import Oracle
from git_diffbisect.search.model import Outcome, Probe, Verdict
from git_diffbisect.text import shell_word, without_escapes
from git_diffbisect.worktree.job import Ending, Run

SKIP = 125
_MAX_COMPLAINT = 4000
_FIRST_SIGNAL_CODE = 128
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


@dataclass(frozen=True)
class Judge:
    oracle: Oracle
    reader: FailureReader

    @cached_property
    def findings(self) -> Findings:
        return Findings(self.reader)

    def outcome(self, run: Run, output: Path, probe: Probe) -> Outcome:
        """Raises if the run means that the search must be abandoned."""
        unresolved = Outcome(Verdict.UNRESOLVED, left_state=run.left_state)
        if run.ending is Ending.TIMED_OUT:
            return replace(unresolved, reason="timed out", timed_out=True)
        if run.ending is Ending.SETUP_FAILED:
            return replace(unresolved, reason="--setup failed")
        if run.ending is Ending.LOST or run.code is None:
            return replace(unresolved, reason="the backend cut it short")
        if run.ending is Ending.NOT_INSTALLED:
            reason = "these packages do not install together"
            clash = Failure(reason, broken=True, excerpt=without_escapes(_complaint(run.output)))
            return replace(unresolved, reason=reason, failure=clash)
        code = run.code + _FIRST_SIGNAL_CODE if run.ending is Ending.SIGNALLED else run.code
        results = [*run.results, *self.findings.of(probe, run, _kept(output) or run.output)]
        is_forgiven = all(each.passed or each.forgiven for each in results)
        if probe.is_forgiving and is_forgiven:
            results.append(Result(OTHER_STEPS, code == 0, run.output if code else ""))
        passed = Outcome(
            Verdict.PASS,
            0,
            trace=run.trace,
            tests=Results(results, self.reader.read_test),
            left_state=run.left_state,
            is_shuffled=run.is_shuffled,
        )
        if code == 0:
            return self._measured(passed, run, output) if self.oracle.measures else passed
        reason = self._objection(run, code, output)
        failure = None if self.oracle.exit_code_only else self.reader.read(run.output, code)
        if failure and self.oracle.measures and code != SKIP:
            # Both ends run, so a candidate that does not has hunks which need others.
            failure = replace(failure, broken=True)
        verdict = Verdict.UNRESOLVED if reason else Verdict.FAIL
        failed = replace(passed, verdict=verdict, exit_code=code, reason=reason, failure=failure)
        if failure and probe.criterion and not results:
            failed = replace(failed, advice=_about_hidden_runner(run.output, failure))
        return replace(failed, stopped_early=bool(failure and failure.halted and not is_forgiven))

    def _measured(self, passed: Outcome, run: Run, output: Path) -> Outcome:
        """One number is no verdict yet: the search compares it with others."""
        pattern = self.oracle.metric
        value = _last_number(pattern, _whole_output(run, output)) if pattern else run.seconds
        if value is None:
            return replace(passed, verdict=Verdict.UNRESOLVED, reason="it printed no number")
        return replace(passed, value=value)

    def _objection(self, run: Run, code: int, output: Path) -> str:
        """Why this is not the failure; empty if it is."""
        oracle = self.oracle
        if run.ending is Ending.BUILD_FAILED:
            return "--build failed"
        if oracle.measures:
            return f"exit {code}, so it was not measured"
        is_reserved = code >= SKIP and not _is_explained(run, code)
        crashed = is_reserved and code >= _FIRST_SIGNAL_CODE
        if code != oracle.exit_code and not (crashed and oracle.crash):
            if crashed and oracle.aborts:
                raise _abandoned(run, code)
            if crashed:
                return "it crashed, and --crash was not given"
            if is_reserved and code == SKIP:
                return "exit 125"
            if oracle.exit_code is not None:
                return f"the exit code is not {oracle.exit_code}"
            if oracle.crash:
                return "it failed without a crash"
        if oracle.match and not oracle.match.search(_whole_output(run, output)):
            return "the output does not match"
        return ""


def _about_hidden_runner(output: str, failure: Failure) -> str:
    runner = hidden_runner(without_escapes(output))
    if runner is None:
        return ""
    tests = [place.path for place in failure.places if is_test_path(place.path, ())]
    command = runner.start.format(" ".join(map(shell_word, tests[:1]))).strip()
    return (
        f"Something in the command hides {runner.name} from us, so every probe runs every test "
        f"and only the exit code counts. This would be quicker: git diffbisect -- {command}"
    )


def _last_number(pattern: re.Pattern[str], output: str) -> float | None:
    """Commas separate thousands where they can, and are a decimal point otherwise."""
    groups = [match[1] for match in pattern.finditer(output.replace("\r\n", "\n"))]
    text = (groups[-1] or "").strip().rstrip(".,") if groups else ""
    with suppress(ValueError):
        number = float(text.replace(",", "" if _THOUSANDS.fullmatch(text) else "."))
        return number if math.isfinite(number * number) else None
    return None


def _complaint(output: str) -> str:
    """From a package manager's first error on. Before that, it may list every package."""
    return output[max(output.lower().find("error"), 0) :][:_MAX_COMPLAINT]


def _whole_output(run: Run, output: Path) -> str:
    return without_escapes(f"{run.output}\n{_kept(output)}")


def _kept(output: Path) -> str:
    return output.read_text("utf-8", "replace") if output.exists() else ""


def _is_explained(run: Run, code: int) -> bool:
    """The output shows that a code which is reserved stands for an ordinary failure."""
    return any(code in runner.failure_codes(run.output) for runner in all_runners())


def _abandoned(run: Run, code: int) -> RuntimeFault:
    if run.ending is Ending.SIGNALLED:
        what = f"was killed by signal {run.code} ({signal.strsignal(code - _FIRST_SIGNAL_CODE)})"
    else:
        what = f"exited with {code}"
    advice = (
        "If a crash is the failure that you are looking for, add --crash; if it is not, have the "
        "command exit 125 in its place."
    )
    return RuntimeFault(
        "command-aborted", f"The command {what}, which aborts the run. {advice}", run.output
    )
