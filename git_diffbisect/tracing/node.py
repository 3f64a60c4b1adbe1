"""Read the coverage that V8 writes when NODE_V8_COVERAGE is set.

A report gives each script's functions as nested ranges with counts, in UTF-16 code units.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from git_diffbisect.tracing.trace import Trace

_PLAIN = frozenset({".js", ".mjs", ".cjs"})
_IDLE, _ON_IMPORT, _CALLED = b"\0", b"\1", b"\2"
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def read_v8_coverage(
    reports: Iterable[Path], root: Path, wanted: frozenset[str]
) -> Iterator[Trace]:
    for report in reports:
        # A process that was killed leaves half a report.
        with suppress(OSError, ValueError, KeyError, TypeError, IndexError):
            for script in json.loads(report.read_bytes())["result"]:
                url = script["url"]
                place = unquote(urlsplit(url).path) if url.startswith("file:") else url
                if place.startswith(f"{root}/") and "/node_modules/" not in place:
                    path = place.removeprefix(f"{root}/")
                    yield _of_script(path, root, script["functions"], path in wanted)


def _of_script(path: str, root: Path, functions: list[Any], is_wanted: bool) -> Trace:
    suffix = PurePosixPath(path).suffix
    loaded = Trace(
        frozenset([path]), watched_suffixes=_PLAIN if suffix in _PLAIN else frozenset([suffix])
    )
    if not is_wanted or not (root / path).is_file():
        return loaded
    text = _ASTRAL.sub("..", (root / path).read_bytes().decode(errors="replace"))
    length = functions[0]["ranges"][0]["endOffset"]
    if length != len(text):
        text = text.removeprefix("\ufeff")
    if length != len(text):  # a runner has transformed it, so its offsets mean nothing here
        return loaded
    states = dict(_line_states(text, _painted(length, functions)))
    lines = frozenset(line for line, state in states.items() if state != _IDLE)
    on_import = frozenset(line for line in lines if states[line] == _ON_IMPORT)
    return Trace(loaded.used, {path: lines}, {path: on_import}, loaded.watched_suffixes)


def _painted(length: int, functions: list[Any]) -> bytearray:
    """A state for each character. The first function is the script's top level."""
    ranges = [
        (span["startOffset"], span["endOffset"], _IDLE if not span["count"] else state)
        for number, function in enumerate(functions)
        for state in [_CALLED if number else _ON_IMPORT]
        for span in function["ranges"]
    ]
    states = bytearray(length)
    for start, end, state in sorted(ranges, key=lambda span: (span[0], -span[1])):
        states[start:end] = state * len(range(length)[start:end])
    return states


def _line_states(text: str, states: bytearray) -> Iterator[tuple[int, bytes]]:
    offset = 0
    for number, line in enumerate(text.split("\n"), 1):
        # The brace that closes a block which ran says nothing of the `else` beside it.
        start, end = len(line) - len(line.lstrip(" \t}")), len(line.rstrip())
        if start < end:
            yield number, bytes([max(states[offset + start : offset + end])])
        offset += len(line) + 1
