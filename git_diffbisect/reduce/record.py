"""What a reduction leaves beside its payload. report.schema.json describes the file."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from git_diffbisect import __version__
from git_diffbisect.files import File, Mode

T = TypeVar("T", bound="Size | PassCount | OracleRecord | Holdout | Record")

SCHEMA_VERSION = 1
KIND = "reduction"
# Shorter values, such as 1 or yes, are no secret, and hiding them would garble line numbers.
_SHORTEST_HIDDEN = 4


@dataclass(frozen=True)
class Size:
    files: int
    bytes: int


@dataclass(frozen=True)
class PassCount:
    name: str
    attempts: int
    accepted: int


@dataclass(frozen=True)
class OracleRecord:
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


@dataclass(frozen=True)
class Holdout:
    """Runs of the finished payload that played no part in choosing it."""

    runs: int
    failures: int
    min_rate: float
    confidence: float
    lower_bound: float
    certified: bool


@dataclass(frozen=True)
class Record:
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


def write(record: Record, path: Path) -> None:
    """The file appears whole or not at all."""
    document = {
        "schemaVersion": SCHEMA_VERSION,
        "kind": KIND,
        "status": "stopped" if record.stop else "complete",
        **asdict(record, dict_factory=lambda pairs: {_camel(key): value for key, value in pairs}),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(json.dumps(document, indent=2) + "\n", "ascii")
    draft.replace(path)


def from_json(document: Mapping[str, Any]) -> Record:
    """The document must fit the schema."""
    return _built(
        Record,
        document,
        oracle=_built(OracleRecord, document["oracle"]),
        before=_built(Size, document["before"]),
        after=_built(Size, document["after"]),
        passes=tuple(_built(PassCount, entry) for entry in document["passes"]),
        holdout=document["holdout"] and _built(Holdout, document["holdout"]),
    )


def _built(kind: type[T], stored: Mapping[str, Any], **nested: Any) -> T:
    values: dict[str, Any] = {field.name: stored[_camel(field.name)] for field in fields(kind)}
    lists = {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
    values |= lists | nested
    return kind(**values)


def _camel(name: str) -> str:
    return re.sub(r"_(.)", lambda found: found[1].upper(), name)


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


def fingerprint(folder: Path) -> str:
    """A digest of what git would keep of a folder: paths, contents, links and executable bits."""
    return fingerprint_of(files_in(folder))


def fingerprint_of(files: Mapping[str, File]) -> str:
    digest = hashlib.sha256()
    for path in sorted(files, key=os.fsencode):
        file = files[path]
        digest.update(b"%o %d %s\0" % (file.mode, len(file.data), os.fsencode(path)))
        digest.update(file.data)
    return f"sha256:{digest.hexdigest()}"


def size_of(files: Mapping[str, File]) -> Size:
    return Size(len(files), sum(len(file.data) for file in files.values()))


def files_in(folder: Path) -> dict[str, File]:
    """Every file and symbolic link below a folder. No link is followed."""
    return dict(_walk(folder, ""))


def file_at(path: Path) -> File | None:
    """None for what git would not store, such as a socket."""
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return File(Mode.SYMLINK, os.fsencode(os.readlink(path)))
    if stat.S_ISREG(mode):
        return File(Mode.EXECUTABLE if mode & stat.S_IXUSR else Mode.REGULAR, path.read_bytes())
    return None


def _walk(folder: Path, prefix: str) -> Iterator[tuple[str, File]]:
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            yield from _walk(path, f"{prefix}{path.name}/")
        elif file := file_at(path):
            yield prefix + path.name, file
