"""Keep the last result on disk, for `show`, `revert` and `why`.

The file holds the Report with its fields by name. A field that has a default can be added to the
model, and any field removed, with no change here. Renaming one needs a new version.
"""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.git import Repository
from git_diffbisect.report.masking import Secrets
from git_diffbisect.report.model import Report
from git_diffbisect.report.version_1 import RUNS, upgraded
from git_diffbisect.subset import Subset

VERSION = 2
_DAMAGE = (msgspec.ValidationError, ValueError, KeyError, TypeError, AttributeError, OverflowError)


class NoResultError(Refusal):
    pass


def save_last(repository: Repository, report: Report) -> None:
    report = replace(report, secrets=Secrets.of(repository, report).seen_in(report))
    names = {hunk.index: hunk.name for hunk in report.hunks}

    def plain(value: Any) -> object:
        if isinstance(value, Subset):
            return {RUNS: [(names[run[0]], names[run[-1]]) for run in value.spans()]}
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        return msgspec.to_builtins(value)

    # msgspec's own JSON refuses the lone surrogates that stand for bytes which are not UTF-8.
    stored = json.dumps(
        {"version": VERSION, "report": report}, default=plain, separators=(",", ":")
    )
    path = _last(repository)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="last-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_text(stored)
        draft.replace(path)


def load_last(repository: Repository) -> Report:
    path = _last(repository)
    try:
        stored = json.loads(path.read_bytes())
        version = int(stored["version"])
        if version > VERSION:
            raise Refusal(
                "result-version",
                f"The last result has format {version} and this git-diffbisect reads formats up "
                f"to {VERSION}; use the version that wrote it, or run the search again.",
            )
        report = upgraded(stored["report"]) if version == 1 else stored["report"]
        indexes = {hunk["name"]: hunk["index"] for hunk in report["hunks"]}
        return msgspec.convert(_with_subsets(report, indexes), Report)
    except FileNotFoundError:
        raise NoResultError(
            "no-result",
            "No search has finished in this checkout yet; start one with "
            "`git diffbisect run -- YOUR TEST COMMAND`.",
        ) from None
    except _DAMAGE as error:
        raise RuntimeFault(
            "result-damaged", f"The last result, {path}, is damaged; run the search again."
        ) from error


def _last(repository: Repository) -> Path:
    return repository.state_dir / "last.json"


def _with_subsets(value: object, indexes: Mapping[str, int]) -> object:
    """Replace each stored set of hunks. Raises KeyError for a name that is not in `indexes`."""
    if isinstance(value, list):
        return [_with_subsets(member, indexes) for member in value]
    if not isinstance(value, dict):
        return value
    if RUNS in value:
        runs = (range(indexes[first], indexes[last] + 1) for first, last in value[RUNS])
        return Subset.union(map(Subset.span, runs))
    return {key: _with_subsets(member, indexes) for key, member in value.items()}
