"""Keep the last result on disk, for `show`, `revert` and `why`."""

import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.git import Repository
from git_diffbisect.report.model import Report
from git_diffbisect.subset import Subset

VERSION = 1


def save_last(repository: Repository, report: Report) -> None:
    path = _last(repository)
    path.parent.mkdir(parents=True, exist_ok=True)
    stored = json.dumps(
        {"version": VERSION, "report": report}, default=_plain, separators=(",", ":")
    )
    with tempfile.TemporaryDirectory(prefix="last-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_text(stored)
        draft.replace(path)


def load_last(repository: Repository) -> Report:
    path = _last(repository)
    try:
        stored = json.loads(path.read_bytes())
        if int(stored["version"]) != VERSION:
            raise Refusal(
                "result-version",
                f"The last result has format {int(stored['version'])} and this git-diffbisect "
                f"reads format {VERSION}; use the version that wrote it, or run the search again.",
            )
        report: Report = _reader(Report)(stored["report"])
        _check_hunks(report)
    except FileNotFoundError:
        raise Refusal(
            "no-result",
            "No search has finished in this checkout yet; start one with "
            "`git diffbisect run -- YOUR TEST COMMAND`.",
        ) from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise RuntimeFault(
            "result-damaged", f"The last result, {path}, is damaged; run the search again."
        ) from error
    return report


def _check_hunks(report: Report) -> None:
    """Raises KeyError where the report names a hunk that it does not list."""
    subsets = [report.suspects, report.kept, report.never_passed, *report.alternatives]
    subsets += [cause.culprits | cause.witness for cause in report.causes]
    report.named(Subset.union([*subsets, *(probe.off for probe in report.log)]))


def _last(repository: Repository) -> Path:
    return repository.state_dir / "last.json"


def _plain(value: Any) -> object:
    if isinstance(value, Subset):
        return [(span.start, span.stop) for span in value.spans()]
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return [getattr(value, field.name) for field in fields(value)]


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    """The inverse of `_plain` for one type. It raises on a value of another shape."""
    if kind is Subset:
        return lambda spans: Subset.union(Subset.span(range(*span)) for span in spans)
    if kind is bytes:
        return lambda text: text.encode("latin-1")
    if isinstance(kind, type) and is_dataclass(kind):
        readers = [_reader(hint) for hint in get_type_hints(kind).values()]
        return lambda row: kind(*[read(value) for read, value in zip(readers, row, strict=True)])
    if get_origin(kind) is UnionType:
        present = _reader(get_args(kind)[0])
        return lambda value: None if value is None else present(value)
    if get_origin(kind) is tuple:
        member = _reader(get_args(kind)[0])
        return lambda values: tuple(map(member, values))
    if get_origin(kind) is Mapping:
        item = _reader(get_args(kind)[1])
        return lambda values: {key: item(value) for key, value in values.items()}

    def scalar(value: Any) -> Any:
        if not issubclass(kind, Enum) and not isinstance(
            value, int | float if kind is float else kind
        ):
            raise TypeError(value)
        return kind(value)

    return scalar
