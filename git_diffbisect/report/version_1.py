"""Turn a last result of format 1 into format 2.

Format 1 stored each value as an array of its fields, and a set of hunks as ranges of indexes.
The field names below are the order in which it wrote them, so they never change.
"""

from base64 import b64encode
from typing import Any

# In format 2, a set of hunks is {RUNS: [[first name, last name], ...]}. No path begins with a
# slash, so a mapping that is keyed by path cannot be mistaken for one.
RUNS = "/hunks"

_REPORT = (
    "sides command backend hunks culprits cluster causes alternatives kept never_passed passes "
    "confidence stop tally log revert diffs commits records"
)
_SIDES = "source base_commit base_tree full_commit full_tree"
_HUNK = "index id kind path old_start old_lines new_start new_lines old_path commits"
_CAUSE = "culprits witness witness_minimal summary excerpt"
_PROBE = "off purpose verdict exit_code memoized other_failure reason output output_file"


def upgraded(row: list[Any]) -> dict[str, Any]:
    report = _named(_REPORT, row)
    # The content of most hunks was not stored, so their ids serve as their names.
    hunks = [_named(_HUNK, hunk) for hunk in report["hunks"]]
    names = {hunk["index"]: hunk["id"] for hunk in hunks}

    def runs(ranges: list[list[int]]) -> dict[str, Any]:
        return {RUNS: [[names[start], names[stop - 1]] for start, stop in ranges]}

    def with_runs(value: dict[str, Any], *keys: str) -> dict[str, Any]:
        return value | {key: runs(value[key]) for key in keys}

    return with_runs(report, "culprits", "cluster", "kept", "never_passed") | {
        "sides": _named(_SIDES, report["sides"]),
        "hunks": [hunk | {"name": hunk["id"]} for hunk in hunks],
        "causes": [with_runs(_named(_CAUSE, c), "culprits", "witness") for c in report["causes"]],
        "alternatives": [runs(ranges) for ranges in report["alternatives"]],
        "tally": _named("run speculative resumed seconds", report["tally"]),
        "log": [with_runs(_named(_PROBE, probe), "off") for probe in report["log"]],
        "revert": report["revert"] and _revert(*report["revert"]),
        "diffs": {hunk: _diff(diff) for hunk, diff in report["diffs"].items()},
        "commits": {
            name: _named("id author date subject", commit)
            for name, commit in report["commits"].items()
        },
    }


def _revert(tree: str, edits: list[Any], patch: str) -> dict[str, Any]:
    def entry(row: list[Any] | None) -> dict[str, Any] | None:
        return _named("path mode object_id", row) if row else None

    return {
        "tree": tree,
        "edits": [
            {"path": path, "before": entry(before), "after": entry(after)}
            for path, before, after in edits
        ],
        "patch": b64encode(patch.encode("latin-1")).decode(),
    }


def _diff(row: list[Any]) -> dict[str, Any]:
    diff = _named("note lines removed added replaces", row)
    return diff | {"lines": [_named("sign number text", line) for line in diff["lines"]]}


def _named(names: str, row: list[Any]) -> dict[str, Any]:
    return dict(zip(names.split(), row, strict=True))
