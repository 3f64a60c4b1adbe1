"""`report replay`: run a reduction's command on its payload, and judge it as the reduction did."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from git_diffbisect.ecosystems.output.reader import FailureReader
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.probe.driver import Observer
from git_diffbisect.probe.options import Oracle, Placement, Probing
from git_diffbisect.reduce.likeness import Sameness
from git_diffbisect.reduce.record import OracleRecord, Record, with_values
from git_diffbisect.reduce.reproduce import FLAKY_CHANCES, Reproduction, reproduce
from git_diffbisect.reduce.source import Frozen, freeze_payload
from git_diffbisect.search.model import Outcome, Verdict
from git_diffbisect.text import listed
from git_diffbisect.worktree.job import Recipe


def with_recorded_container(given: Mapping[str, Any], record: Record) -> dict[str, Any]:
    """The report may choose the image. Only the user may open the network or choose the host."""
    if "image" not in record.backend or given["backend"] in ("host", "dask"):
        return dict(given)
    backend = given["backend"] or record.backend["name"]
    return {**given, "backend": backend, "image": given["image"] or record.backend["image"]}


@dataclass(frozen=True)
class Replay:
    record: Record
    payload: Frozen
    options: Probing

    @classmethod
    def prepare(
        cls,
        record: Record,
        repository: Repository,
        placement: Placement,
        env: Mapping[str, str],
        timeout: float | None,
    ) -> Self:
        payload = freeze_payload(repository, record.fingerprint, record.borrowed)
        recipe = Recipe(record.command, record.setup, record.build, env)
        oracle, timeout = _oracle(record.oracle), timeout or record.timeout
        return cls(record, payload, Probing(recipe, oracle, placement=placement, timeout=timeout))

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
        judges = self._sameness(env), self._sameness({})
        return reproduce(
            self.payload.project.repository,
            self.payload.files,
            self.options,
            observer,
            lambda seen: any(is_same(seen) for is_same in judges),
            wanted=1,
            limit=runs or (FLAKY_CHANCES if self.record.holdout else 1),
        )

    def _sameness(self, env: Mapping[str, str]) -> Sameness:
        recorded, paths = self.record.oracle, self.payload.files
        reader, code = FailureReader(paths, ""), recorded.seen_exit_code
        if code is None:
            references = [Outcome(Verdict.UNRESOLVED, timed_out=True)]
        elif recorded.exit_code_only:
            references = [Outcome(Verdict.FAIL, code)]
        else:
            failures = (reader.read(with_values(text, env), code) for text in recorded.outputs)
            references = [Outcome(Verdict.FAIL, code, failure=failure) for failure in failures]
        return Sameness(self.options.oracle, (), references)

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
