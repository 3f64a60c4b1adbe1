"""Open and check a report, or say clearly what is wrong with it."""

import json
import re
from dataclasses import dataclass
from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from typing import Any, NoReturn

import msgspec
from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import ValidationError, best_match

from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.reduce import record
from git_diffbisect.reduce.payload import files_in, fingerprint_of
from git_diffbisect.text import counted

_WHAT_IS_READ = "Give DIR.diffbisect/report.json from `reduce`, or the output of `run --json`."
_MAX_QUOTED = 120
_FORMATS = FormatChecker(())


class ReportKind(StrEnum):
    REDUCTION = record.KIND
    RUN = "run"


_SCHEMAS = {
    ReportKind.REDUCTION: "reduce/report.schema.json",
    ReportKind.RUN: "report/result.schema.json",
}


@dataclass(frozen=True)
class SavedReport:
    kind: ReportKind
    document: dict[str, Any]  # it fits the schema of its kind
    reduction: record.ReductionRecord | None = None


def read_report(path: Path) -> SavedReport:
    try:
        document = json.loads(path.read_bytes(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        message = f"{path} is not JSON, or is cut short ({error}). {_WHAT_IS_READ}"
        raise Refusal("unreadable-report", message) from error
    kind = _kind_of(document, path)
    schema = json.loads(files("git_diffbisect").joinpath(_SCHEMAS[kind]).read_bytes())
    validator = Draft202012Validator(schema, format_checker=_FORMATS)
    if problem := best_match(validator.iter_errors(document)):
        raise _damaged(path, kind, _wording(problem))
    if kind is ReportKind.RUN:
        return SavedReport(kind, document)
    try:  # not strictly, since the schema takes 1.0 for an integer
        return SavedReport(
            kind, document, msgspec.convert(document, record.ReductionRecord, strict=False)
        )
    except (msgspec.ValidationError, UnicodeError) as error:
        raise _damaged(path, kind, "a key is not text, or a number is too large") from error


def read_reduction(path: Path) -> record.ReductionRecord:
    if reduction := read_report(path).reduction:
        return reduction
    raise Refusal(
        "not-a-reduction", f"{path} is a report of `run`, which has no payload to replay."
    )


def validate_report(path: Path, payload: Path | None) -> SavedReport:
    """Refuse a report that is not whole, and a payload that is not its own."""
    saved = read_report(path)
    if payload and saved.kind is ReportKind.RUN:
        raise Refusal("usage", "A report of `run` has no payload; leave out --payload.")
    if payload and fingerprint_of(files := files_in(payload)) != saved.document["fingerprint"]:
        found, recorded = record.size_of(files), saved.document["after"]
        raise RuntimeFault(
            "payload-mismatch",
            f"{payload} does not match the report's fingerprint: it has "
            f"{counted(found.files, 'file')} of {counted(found.bytes, 'byte')}, and the report has "
            f"{recorded['files']:,} of {recorded['bytes']:,}. A file was added, removed, edited or "
            "made executable, or this is another report's payload.",
        )
    return saved


def _kind_of(document: Any, path: Path) -> ReportKind:
    is_versioned = isinstance(document, dict) and "schemaVersion" in document
    if not (is_versioned and (document.get("kind") == record.KIND or _is_run(document))):
        raise Refusal("foreign-report", f"{path} is no report of git diffbisect. {_WHAT_IS_READ}")
    if isinstance(version := document["schemaVersion"], int) and version > record.SCHEMA_VERSION:
        raise Refusal(
            "newer-report",
            f"{path} has schema version {version}, from a later release; upgrade to read it.",
        )
    return ReportKind.REDUCTION if document.get("kind") == record.KIND else ReportKind.RUN


def _is_run(document: dict[str, Any]) -> bool:
    return "status" in document and not document.keys().isdisjoint(("regions", "error", "worktree"))


def _damaged(path: Path, kind: ReportKind, why: str) -> Refusal:
    return Refusal(
        "invalid-report", f"{path} is a damaged {kind} report: {why}. Get a new copy of it."
    )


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
