"""What one run was seen to use. Paths start at the root of the project; lines count from 1."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True, eq=False)
class Trace:
    used: frozenset[str] = frozenset()  # loaded or opened
    lines: Mapping[str, frozenset[int]] = field(default_factory=dict)  # only where they are known
    # The part of `lines` that ran only while a module was being imported.
    import_lines: Mapping[str, frozenset[int]] = field(default_factory=dict)
    # File endings for which the tracer would have seen any use, so that absence is evidence.
    watched_suffixes: frozenset[str] = frozenset()
    # For a file of which only a part was watched: the lines that are known not to have run.
    idle_lines: Mapping[str, frozenset[int]] = field(default_factory=dict)
    marks: frozenset[str] = frozenset()  # those that fired, until they are read into lines
    packages: frozenset[str] = frozenset()  # the installed ones that were loaded
    opened: frozenset[str] | None = None  # of the changed files, by any process; None if unknown
    is_intrusive: bool = True  # code of ours ran in the command, and may have changed its verdict

    @classmethod
    def union(cls, traces: Sequence["Trace"]) -> Self:
        lines: dict[str, frozenset[int]] = defaultdict(frozenset)
        called: dict[str, frozenset[int]] = defaultdict(frozenset)
        for trace in traces:
            for path, ran in trace.lines.items():
                lines[path] |= ran
                called[path] |= ran - trace.import_lines.get(path, frozenset())
        opened = [trace.opened for trace in traces if trace.opened is not None]
        return cls(
            frozenset(path for trace in traces for path in trace.used),
            dict(lines),
            {path: lines[path] - called[path] for path in lines},
            frozenset(suffix for trace in traces for suffix in trace.watched_suffixes),
            {path: idle for trace in traces for path, idle in trace.idle_lines.items()},
            packages=frozenset(name for trace in traces for name in trace.packages),
            opened=frozenset().union(*opened) if opened else None,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "used": sorted(self.used),
            "lines": {path: sorted(lines) for path, lines in self.lines.items()},
            "importLines": {path: sorted(lines) for path, lines in self.import_lines.items()},
            "watchedSuffixes": sorted(self.watched_suffixes),
            "idleLines": {path: sorted(lines) for path, lines in self.idle_lines.items()},
            "packages": sorted(self.packages),
            "opened": None if self.opened is None else sorted(self.opened),
            "isIntrusive": self.is_intrusive,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            frozenset(stored["used"]),
            {path: frozenset(lines) for path, lines in stored["lines"].items()},
            {path: frozenset(lines) for path, lines in stored["importLines"].items()},
            frozenset(stored["watchedSuffixes"]),
            {path: frozenset(lines) for path, lines in stored.get("idleLines", {}).items()},
            packages=frozenset(stored.get("packages", ())),
            opened=None if stored.get("opened") is None else frozenset(stored["opened"]),
            is_intrusive=stored.get("isIntrusive", True),
        )
