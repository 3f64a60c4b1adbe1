"""What a reduction leaves beside its payload. report.schema.json describes the file."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

import msgspec

from git_diffbisect import __version__
from git_diffbisect.files import File

SCHEMA_VERSION = 1
KIND = "reduction"
# Shorter values, such as 1 or yes, are no secret, and hiding them would garble line numbers.
_SHORTEST_HIDDEN = 4


class _Stored(msgspec.Struct, frozen=True, rename="camel"):
    """A part of the report. Its keys are the names of its fields in camelCase."""


class Size(_Stored, frozen=True):
    files: int
    bytes: int


class PassCount(_Stored, frozen=True):
    name: str
    attempts: int
    accepted: int


class OracleRecord(_Stored, frozen=True):
    """What counted as the failure."""

    match: str | None = None
    exit_code: int | None = None
    crash: bool = False
    exit_code_only: bool = False
    hang: bool = False  # overrunning the record's `timeout` is the failure
    summary: str = ""
    seen_exit_code: int | None = None  # the payload's; 128 and up for a signal
    # What the payload printed in its fresh copy, once for each failing run, after
    # `without_values`. Text outlives any change in how failures are read.
    outputs: tuple[str, ...] = ()


class Holdout(_Stored, frozen=True):
    """Runs of the finished payload that played no part in choosing it."""

    runs: int
    failures: int
    min_rate: float
    confidence: float
    lower_bound: float
    certified: bool


class ReductionRecord(_Stored, frozen=True):
    stop: str | None  # why it ended early (a Stop); None if complete
    command: tuple[str, ...]  # --command 'SHELL' is ("sh", "-c", SHELL)
    oracle: OracleRecord
    before: Size
    after: Size
    passes: tuple[PassCount, ...]
    probes: int
    cache_hits: int
    backend: Mapping[str, str]
    fingerprint: str
    source_fingerprint: str
    setup: str | None = None
    build: str | None = None
    timeout: float | None = None  # seconds
    environment: tuple[str, ...] = ()  # the names given with --env
    borrowed: tuple[str, ...] = ()  # ignored paths that served the probes and were not exported
    lost_modules: tuple[str, ...] = ()  # of the source; the payload imports and lacks them
    holdout: Holdout | None = None
    tool_version: str = __version__


def report_path(payload: Path) -> Path:
    return payload.with_name(f"{payload.name}.diffbisect") / "report.json"


def write(record: ReductionRecord, path: Path) -> None:
    """The file appears whole or not at all."""
    document = {
        "schemaVersion": SCHEMA_VERSION,
        "kind": KIND,
        "status": "stopped" if record.stop else "complete",
        **msgspec.to_builtins(record),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    # msgspec's own JSON refuses the lone surrogates that stand for bytes which are not UTF-8.
    draft.write_text(json.dumps(document, indent=2) + "\n", "ascii")
    draft.replace(path)


def size_of(files: Mapping[str, File]) -> Size:
    return Size(len(files), sum(len(file.data) for file in files.values()))


def without_values(output: str, environment: Mapping[str, str]) -> str:
    """The output with `$NAME` wherever the command printed the value of one of these."""
    names = {value: name for name, value in environment.items() if len(value) >= _SHORTEST_HIDDEN}
    if not names:
        return output
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(longest_first, lambda found: f"${names[found[0]]}", output)


def with_values(output: str, environment: Mapping[str, str]) -> str:
    """The reverse of `without_values`."""
    for name in sorted(environment, key=len, reverse=True):
        output = output.replace(f"${name}", environment[name])
    return output
