"""Which JavaScript ran, or which code that was compiled to it. injected/tracer.cjs records it."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from git_diffbisect.ecosystems.coverage import Recording, Tracer
from git_diffbisect.ecosystems.javascript import injected
from git_diffbisect.trace import Trace

_PLAIN = frozenset({".js", ".mjs", ".cjs"})
# A bundler may load JSON or styles as modules, but other code reads such files unseen.
_SCRIPTS = _PLAIN | {".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte"}
_SOURCE = re.compile(r"(.*/|)src/(.+)\.[cm]?[jt]sx?")


def _prepare(recording: Recording) -> Mapping[str, str]:
    (recording.folder / "root").write_bytes(os.fsencode(recording.root))
    return injected.preload("tracer.cjs", recording.folder, recording.env)


def _read(recording: Recording) -> Trace:
    trace = recording.read_log("node")
    suffixes = frozenset(PurePosixPath(path).suffix for path in trace.used) & _SCRIPTS
    built = {path for path in recording.wanted if _has_output_among(path, trace.used)}
    return replace(
        trace,
        used=trace.used | built,
        watched_suffixes=suffixes | _PLAIN if suffixes & _PLAIN else suffixes,
    )


def _has_output_among(path: str, used: Collection[str]) -> bool:
    """A build that writes no maps leaves only names to go by: lib/a/b.js is from src/a/b.ts."""
    source = _SOURCE.fullmatch(path)
    if not source or path in used:
        return False
    package, stem = map(re.escape, source.groups())
    output = re.compile(rf"{package}(?!src/)(?:.*/)?{stem}\.[cm]?js")
    return any(map(output.fullmatch, used))


TRACERS = (Tracer(_read, _prepare),)
