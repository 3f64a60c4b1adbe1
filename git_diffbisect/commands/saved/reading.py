"""Open a report, or say clearly why it is none."""

import json
import re
from dataclasses import dataclass
from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from typing import Any, NoReturn

from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import ValidationError, best_match

from git_diffbisect.errors import Refusal
from git_diffbisect.reduce import record

_WHAT_IS_READ = "Give DIR.diffbisect/report.json from `reduce`, or the output of `run --json`."
_MAX_QUOTED = 120
_FORMATS = FormatChecker(())


class Kind(StrEnum):
    REDUCTION = record.KIND
    RUN = "run"


_SCHEMAS = {Kind.REDUCTION: "reduce/report.schema.json", Kind.RUN: "report/result.schema.json"}


@dataclass(frozen=True)
class Saved:
    kind: Kind
    document: dict[str, Any]  # it fits the schema of its kind


def read_report(path: Path) -> Saved:
    try:
        document = json.loads(path.read_bytes(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        message = f"{path} is not JSON, or is cut short ({error}). {_WHAT_IS_READ}"
        raise Refusal("unreadable-report", message) from error
    kind = _kind_of(document, path)
    schema = json.loads(files("git_diffbisect").joinpath(_SCHEMAS[kind]).read_bytes())
    validator = Draft202012Validator(schema, format_checker=_FORMATS)
    if problem := best_match(validator.iter_errors(document)):
        message = f"{path} is a damaged {kind} report: {_wording(problem)}. Get a new copy of it."
        raise Refusal("invalid-report", message)
    return Saved(kind, document)


def read_reduction(path: Path) -> record.Record:
    saved = read_report(path)
    if saved.kind is not Kind.REDUCTION:
        raise Refusal(
            "not-a-reduction", f"{path} is a report of `run`, which has no payload to replay."
        )
    return record.from_json(saved.document)


def _kind_of(document: Any, path: Path) -> Kind:
    is_versioned = isinstance(document, dict) and "schemaVersion" in document
    if not (is_versioned and (document.get("kind") == record.KIND or _is_run(document))):
        raise Refusal("foreign-report", f"{path} is no report of git diffbisect. {_WHAT_IS_READ}")
    if isinstance(version := document["schemaVersion"], int) and version > record.SCHEMA_VERSION:
        raise Refusal(
            "newer-report",
            f"{path} has schema version {version}, from a later release; upgrade to read it.",
        )
    return Kind.REDUCTION if document.get("kind") == record.KIND else Kind.RUN


def _is_run(document: dict[str, Any]) -> bool:
    return "status" in document and not document.keys().isdisjoint(("regions", "error", "worktree"))


def _wording(problem: ValidationError) -> str:
    """The library's own message quotes the value, which may be a command or its output."""
    place = problem.json_path[:_MAX_QUOTED]
    if problem.validator == "required":
        return f"in {place}, {problem.message}"
    return f"{place} breaks the schema's `{problem.validator}` rule"


@_FORMATS.checks("regex", raises=(re.error, OverflowError, RecursionError))
def _is_regex(value: object) -> bool:
    return not isinstance(value, str) or bool(re.compile(value))


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is no number")
