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

from git_diffbisect.ecosystems.outline import Outline
from git_diffbisect.ecosystems.syntax import language_of
from git_diffbisect.trace import Trace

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
    source = (root / path).read_bytes()
    text = _ASTRAL.sub("..", source.decode(errors="replace"))
    length = functions[0]["ranges"][0]["endOffset"]
    if length != len(text):
        text = text.removeprefix("\ufeff")
    if length == len(text):
        states = dict(_line_states(text, _painted(length, functions)))
    elif language := language_of(path):  # a runner has transformed it: only the names are left
        states = _states_by_name(Outline(language, source), functions)
    else:
        return loaded
    lines = frozenset(line for line, state in states.items() if state != _IDLE)
    on_import = frozenset(line for line in lines if states[line] == _ON_IMPORT)
    return Trace(loaded.used, {path: lines}, {path: on_import}, loaded.watched_suffixes)


def _states_by_name(outline: Outline, functions: list[Any]) -> dict[int, bytes]:
    """A function is idle if all of its name are, or the one around it is. Others run as a whole."""
    called: dict[bytes, bool] = {}
    for function in functions:
        name = re.split("[. ]", function["functionName"])[-1].encode(errors="replace")
        called[name] = called.get(name, False) or bool(function["ranges"][0]["count"])
    states = [_ON_IMPORT] * len(outline.code)
    for block in outline.blocks:
        if block.is_function and states[block.lines.start] != _IDLE:
            # V8 calls a constructor by the name of its class.
            name = block.path[-2:][0] if block.name == b"constructor" else block.name
            is_idle = name and not called.get(name, True)
            state = _IDLE if is_idle else _CALLED
            states[block.body.start : block.body.stop] = [state] * len(block.body)
    return {line + 1: states[line] for line, code in enumerate(outline.code) if code.strip()}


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
