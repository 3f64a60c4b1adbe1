"""The runs in a journal: how each is written, and which later probe it can answer.

A line with `hunks` lists the names of the diff's hunks. Each run after it gives the hunks that it
reverted as ranges of that list. Version 1 has no such line: its ranges are region indexes.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from git_diffbisect.diff import Changes
from git_diffbisect.failure.results import Focus, Result
from git_diffbisect.search.model import Probe
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace
from git_diffbisect.worktree.job import Ending, Run


class RunLine(msgspec.Struct, rename="camel", kw_only=True):
    """A field that an earlier release lacks has a default."""

    off: list[tuple[int, int]]
    pieces: list[str] = []  # reverted single lines, by name
    name: str
    commit: str = ""
    attempt: int
    traced: bool
    clean: bool
    focus: Focus = None
    forgiving: bool = False
    seed: int = 1
    in_copy: bool = False
    ending: Ending
    code: int | None
    seconds: float
    output: str
    output_file: str = ""
    trace: dict[str, Any] | None
    results: tuple[Result, ...] = ()
    left_state: bool = False
    shuffled: bool = False

    @classmethod
    def of(cls, probe: Probe, run: Run, changes: Changes | None) -> "RunLine":
        whole = probe.off & changes.everything if changes else EMPTY
        return cls(
            off=[(span.start, span.stop) for span in whole.spans()],
            pieces=changes.naming.names(probe.off - whole) if changes else [],
            name=probe.name,
            commit=probe.commit,
            attempt=probe.attempt,
            traced=probe.traced,
            clean=probe.clean,
            focus=probe.focus,
            forgiving=probe.is_forgiving,
            seed=probe.seed,
            in_copy=probe.in_copy,
            ending=run.ending,
            code=run.code,
            seconds=run.seconds,
            output=run.output,
            output_file=output_file(probe),
            trace=run.trace.to_json() if run.trace else None,
            results=run.results,
            left_state=run.left_state,
            shuffled=run.is_shuffled,
        )

    def run(self) -> Run:
        trace = Trace.from_json(self.trace) if self.trace else None
        ended = self.ending, self.code, self.seconds, self.output
        return Run(*ended, trace, self.results, self.left_state, self.shuffled)

    def answers(self, probe: Probe) -> bool:
        """Where nothing failed, there was nothing to forgive."""
        is_green = self.code == 0 and all(result.passed for result in self.results)
        return (
            (self.commit, self.traced, self.focus) == (probe.commit, probe.traced, probe.focus)
            and (self.seed, self.in_copy) == (probe.seed, probe.in_copy)
            and (self.forgiving == probe.is_forgiving or is_green)
            and self.clean >= probe.clean
        )

    def file(self) -> str:
        """Version 1 named the file after the first fields of the line."""
        keys = ("off", "attempt", "traced", "clean", "name")
        return self.output_file or _file_name(json.dumps({key: getattr(self, key) for key in keys}))


@dataclass(frozen=True)
class StoredRun:
    line: RunLine
    hunks: Sequence[str] | None  # the list that its ranges refer to

    def reverted(self, changes: Changes | None) -> Subset:
        """Raises KeyError if the diff is no longer cut into these hunks."""
        positions = Subset.union(Subset.span(range(*span)) for span in self.line.off)
        if self.hunks is None and changes and changes.packages:
            raise KeyError("version 1 cut lockfiles as text")
        if self.hunks is None or changes is None:
            return positions
        return changes.naming.named([*map(self.hunks.__getitem__, positions), *self.line.pieces])


def stored_runs(lines: Iterable[Mapping[str, Any]]) -> Iterable[StoredRun | None]:
    """One value for each line after the header: None for a list of hunks."""
    hunks = None
    for line in lines:
        if "hunks" in line:
            hunks = msgspec.convert(line["hunks"], list[str])
        yield None if "hunks" in line else StoredRun(msgspec.convert(line, RunLine), hunks)


def by_candidate(
    runs: Iterable[StoredRun], changes: Changes | None
) -> dict[tuple[Subset, str], list[RunLine]]:
    """Keyed by a probe's `off` and `name`. A run that cannot be named any more is left out."""
    lines = defaultdict(list)
    for stored in runs:
        with suppress(KeyError, IndexError):
            lines[stored.reverted(changes), stored.line.name].append(stored.line)
    return dict(lines)


def take(lines: list[RunLine], probe: Probe) -> RunLine | None:
    """Remove and return the earliest of a candidate's runs that was made as this probe asks."""
    fitting = (line for line in lines if line.answers(probe))
    line = min(fitting, key=lambda line: line.attempt, default=None)
    if line:
        lines.remove(line)
    return line


def output_file(probe: Probe) -> str:
    parts = hex(probe.off.bits), probe.name, probe.attempt, probe.traced, probe.clean, probe.focus
    return _file_name(ascii((parts, probe.is_forgiving, probe.seed, probe.in_copy)) + probe.commit)


def _file_name(text: str) -> str:
    return f"{hashlib.sha256(text.encode()).hexdigest()[:12]}.log"
