"""`report replay`: run a reduction's command on its payload, and judge it as the reduction did."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from git_diffbisect.commands.reduce import ShowProgress
from git_diffbisect.ecosystems.output.reader import FailureReader
from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.probe.driver import Observer
from git_diffbisect.probe.options import Oracle, Placement, Probing
from git_diffbisect.reduce.failure import SameFailure
from git_diffbisect.reduce.record import OracleRecord, ReductionRecord, with_values
from git_diffbisect.reduce.reproduce import FLAKY_CHANCES, Reproduction, reproduce
from git_diffbisect.reduce.source import FrozenFolder, freeze_payload, private_repository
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
    record = request.record
    recipe = Recipe(record.command, record.setup, record.build, request.env)
    oracle, timeout = _oracle(record.oracle), request.timeout or record.timeout
    options = Probing(recipe, oracle, placement=request.placement, timeout=timeout)
    with private_repository(request.payload, notify) as repository:
        payload = freeze_payload(repository, record.fingerprint, record.borrowed)
        replay = _Replay(record, payload, options)
        for line in replay.describe():
            show(printable(line))
        if not request.is_confirmed:
            raise Refusal("unconfirmed", "Nothing was run. If you trust the above, add --yes.")
        with progress(lambda _: "fresh copy") as observer:
            seen = replay.run(request.runs, observer)
    if not seen.failures:
        message = f"The recorded failure did not recur in {counted(seen.runs, 'run')}."
        raise RuntimeFault("not-reproduced", message, seen.last.output)


@dataclass(frozen=True)
class _Replay:
    record: ReductionRecord
    payload: FrozenFolder
    options: Probing

    def describe(self) -> Iterator[str]:
        record = self.record
        absent = [path for path in record.borrowed if path not in self.payload.ignored]
        facts = {
            "Setup": record.setup,
            "Build": record.build,
            "Command": shlex.join(record.command),
            "Variables": ", ".join(record.environment),
            "Runs in": self._place(),
            "Expects": record.oracle.summary,
            "Lends": listed(self.payload.ignored),
            "Lacks": absent and f"{listed(absent)}, which served the reduction",
        }
        return (f"{name + ':':<11}{fact}" for name, fact in facts.items() if fact)

    def run(self, runs: int | None, observer: Observer) -> Reproduction:
        env = self.options.recipe.env
        if unset := [name for name in self.record.environment if name not in env]:
            raise Refusal(
                "missing-variables",
                f"The report holds no value for {listed(unset)}; give each with --env NAME=VALUE.",
            )
        # `$NAME` stands for a value, unless the command printed just that.
        judges = self._same_failure(env), self._same_failure({})
        return reproduce(
            self.payload.project.repository,
            self.payload.files,
            self.options,
            observer,
            lambda seen: any(is_same(seen) for is_same in judges),
            wanted=1,
            limit=runs or (FLAKY_CHANCES if self.record.holdout else 1),
        )

    def _same_failure(self, env: Mapping[str, str]) -> SameFailure:
        recorded, paths = self.record.oracle, self.payload.files
        reader, code = FailureReader(paths, ""), recorded.seen_exit_code
        if code is None:
            references = [Outcome(Verdict.UNRESOLVED, timed_out=True)]
        elif recorded.exit_code_only:
            references = [Outcome(Verdict.FAIL, code)]
        else:
            failures = (reader.read(with_values(text, env), code) for text in recorded.outputs)
            references = [Outcome(Verdict.FAIL, code, failure=failure) for failure in failures]
        return SameFailure(self.options.oracle, (), references)

    def _place(self) -> str:
        placement, made = self.options.placement, self.record.backend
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
