"""Learn from the first runs which failure a reduction must keep."""

from collections.abc import Container
from dataclasses import dataclass

from git_diffbisect.errors import Refusal
from git_diffbisect.probe.driver import Driver
from git_diffbisect.probe.options import Probing
from git_diffbisect.probe.timeouts import Timeouts
from git_diffbisect.reduce.likeness import Sameness
from git_diffbisect.reduce.rounds import Reruns
from git_diffbisect.reduce.tree import Tree
from git_diffbisect.search.model import Outcome, Probe, Stop, Verdict
from git_diffbisect.subset import EMPTY

_WANTED = 2  # the second shows what in the output is noise
_NOT_LAUNCHED = (126, 127)


@dataclass(frozen=True)
class Baseline:
    is_same: Sameness
    summary: str
    is_flaky: bool
    timeout: float | None


def learn_failure(
    driver: Driver, tree: Tree, moving: Container[str], options: Probing, chances: int
) -> Baseline:
    hang_can_fail = options.timeout is not None and not options.oracle.is_explicit

    def has_failed(outcome: Outcome) -> bool:
        return outcome.verdict is Verdict.FAIL or (hang_can_fail and outcome.timed_out)

    first = Probe(EMPTY, name=tree.name)
    # Where a failure may be flaky, more runs show whether it is.
    wanted = _WANTED if chances == _WANTED else 2 * _WANTED
    reruns, stop = driver.drive(lambda: Reruns(first, has_failed, wanted, chances))
    failures = [outcome for _, outcome in reruns.failures]
    if stop is Stop.INTERRUPT and not failures:
        raise KeyboardInterrupt
    if refusal := _objection(reruns, options, is_whole=not stop, allows_flaky=chances > _WANTED):
        driver.journal.rewind(0)  # once the cause is mended, these verdicts are stale
        output = driver.run_of(reruns.runs[-1][0]).output if reruns.runs else ""
        raise Refusal(*refusal, output)
    timeouts = Timeouts(options.timeout)
    for probe, _ in reruns.runs:
        timeouts.learn(probe, driver.run_of(probe))
    return Baseline(
        Sameness(options.oracle, moving, failures),
        summary=summary_of(failures[0]),
        is_flaky=len(failures) < len(reruns.runs),
        timeout=timeouts.limits(reruns.runs[0][0]).total,
    )


def summary_of(outcome: Outcome) -> str:
    if outcome.failure:
        return outcome.failure.summary
    return outcome.reason or f"exit code {outcome.exit_code}"


def _objection(
    reruns: Reruns, options: Probing, *, is_whole: bool, allows_flaky: bool
) -> tuple[str, str] | None:
    if not reruns.runs:
        return "budget-spent", "The budget ran out before the first run had ended; raise it."
    _, last = reruns.runs[-1]
    if last.exit_code in _NOT_LAUNCHED and not options.oracle.is_explicit:
        return "command-not-found", (
            f"The command exits {last.exit_code}, so it or a program that it runs was not found; "
            "check its spelling. If that is the failure, add --exit-code."
        )
    if not reruns.failures:
        seen = f"is UNRESOLVED ({last.reason})" if last.reason else "passes"
        return "source-does-not-fail", (
            f"The command {seen} in a copy of the source, so there is no failure to keep. It "
            "starts at the root of SOURCE. For a flaky failure, add --holdout-runs."
        )
    if is_whole and not allows_flaky and len(reruns.failures) < _WANTED:
        return "flaky", (
            "The command failed in only one of two runs. To reduce a flaky failure, add "
            "--holdout-runs N --min-holdout-rate R."
        )
    return None
