"""`report replay`: run a reduction's command on its payload, and judge it as the reduction did."""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from git_diffbisect.commands.reduce import ShowProgress
from git_diffbisect.ecosystems.output.reader import FailureReader
from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.probe.options import Oracle, Placement, Probing
from git_diffbisect.reduce.failure import SameFailure
from git_diffbisect.reduce.record import OracleRecord, ReductionRecord, with_values
from git_diffbisect.reduce.reproduce import FLAKY_CHANCES, reproduce
from git_diffbisect.reduce.source import freeze_payload, private_repository
from git_diffbisect.search.model import Outcome, Verdict
from git_diffbisect.text import counted, listed, printable
from git_diffbisect.worktree.job import Notify, Recipe


@dataclass(frozen=True)
class ReplayRequest:
    record: ReductionRecord
    payload: Path
    placement: Placement
    env: Mapping[str, str]
    timeout: float | None
    runs: int | None
    is_confirmed: bool


def replay_report(
    request: ReplayRequest, show: Callable[[str], None], notify: Notify, progress: ShowProgress
) -> None:
    """Show what would be run, and run it if that is confirmed. Raises unless the failure recurs."""
    record, env = request.record, request.env
    with private_repository(request.payload, notify) as repository:
        payload = freeze_payload(repository, record.fingerprint, record.borrowed)
        for line in _description(record, payload.ignored, request.placement):
            show(printable(line))
        if not request.is_confirmed:
            raise Refusal("unconfirmed", "Nothing was run. If you trust the above, add --yes.")
        if unset := [name for name in record.environment if name not in env]:
            raise Refusal(
                "missing-variables",
                f"The report holds no value for {listed(unset)}; give each with --env NAME=VALUE.",
            )
        # `$NAME` stands for a value, unless the command printed just that.
        judges = [_same_failure(record.oracle, payload.files, values) for values in (env, {})]
        recipe = Recipe(record.command, record.setup, record.build, env)
        timeout = request.timeout or record.timeout
        options = Probing(
            recipe, _oracle(record.oracle), placement=request.placement, timeout=timeout
        )
        with progress(lambda _: "fresh copy") as observer:
            seen = reproduce(
                repository,
                payload.files,
                options,
                observer,
                lambda outcome: any(is_same(outcome) for is_same in judges),
                wanted=1,
                limit=request.runs or (FLAKY_CHANCES if record.holdout else 1),
            )
    if not seen.failures:
        message = f"The recorded failure did not recur in {counted(seen.runs, 'run')}."
        raise RuntimeFault("not-reproduced", message, seen.last.output)


def _description(record: ReductionRecord, lent: list[str], placement: Placement) -> Iterator[str]:
    absent = [path for path in record.borrowed if path not in lent]
    facts = {
        "Setup": record.setup,
        "Build": record.build,
        "Command": shlex.join(record.command),
        "Variables": ", ".join(record.environment),
        "Runs in": _place(placement, record.backend),
        "Expects": record.oracle.summary,
        "Lends": listed(lent),
        "Lacks": absent and f"{listed(absent)}, which served the reduction",
    }
    return (f"{name + ':':<11}{fact}" for name, fact in facts.items() if fact)


def _same_failure(
    recorded: OracleRecord, paths: Collection[str], env: Mapping[str, str]
) -> SameFailure:
    reader, code = FailureReader(paths, ""), recorded.seen_exit_code
    if code is None:
        references = [Outcome(Verdict.UNRESOLVED, timed_out=True)]
    elif recorded.exit_code_only:
        references = [Outcome(Verdict.FAIL, code)]
    else:
        failures = (reader.read(with_values(text, env), code) for text in recorded.outputs)
        references = [Outcome(Verdict.FAIL, code, failure=failure) for failure in failures]
    return SameFailure(_oracle(recorded), (), references)


def _place(placement: Placement, made: Mapping[str, str]) -> str:
    if box := placement.confinement:
        place = f"{placement.backend}, image {box.image}, network {box.network}"
        if made.get("network", box.network) != box.network:
            place += f" (the report had --network {made['network']})"
    elif placement.backend == "dask":
        place = "a Dask worker, with no sandbox"
    else:
        place = "a temporary folder on this machine, with your rights and no sandbox"
    return place if made["name"] == placement.backend else f"{place} (made on {made['name']})"


def _oracle(recorded: OracleRecord) -> Oracle:
    match = None if recorded.match is None else re.compile(recorded.match, re.MULTILINE)
    return Oracle(match, recorded.exit_code, recorded.crash, recorded.exit_code_only, aborts=False)
