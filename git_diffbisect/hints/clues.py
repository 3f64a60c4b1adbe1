"""What a failure's output points to: the lines that it names, and the words that it uses."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import log

from git_diffbisect.diff import FileChange, Kind, Region
from git_diffbisect.failure.model import Place
from git_diffbisect.hints.sources import Sources
from git_diffbisect.subset import Subset

_TERM = re.compile(rb"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_NAME = re.compile(rb"[A-Za-z_]\w{2,}")
_ENDING = re.compile(rb"(?<=\w{3})(ing|ed|es|s|e)$")
_TERMS_COUNTED = 3  # so that a long hunk does not win by its length


@dataclass(frozen=True)
class Position:
    file: FileChange
    line: int  # in full, from 0
    inside: Region | None  # the region whose text that line is
    units: list[Region]  # the file's regions, with a partly reverted one as its pieces


def locate(sources: Sources, off: Subset, file: FileChange, line: int) -> Position:
    """Translate a line of the candidate that reverts `off` to its place in full."""
    changes = sources.changes
    units = sources.units(file, off)
    for unit in units:
        if unit.kind in (Kind.ADDED, Kind.DELETED):
            return Position(file, line, unit, units)
        if line < unit.new.start:
            break
        length = len(changes.text(unit)[0] if unit.index in off else unit.new)
        if line < unit.new.start + length:
            return Position(file, unit.new.start if unit.index in off else line, unit, units)
        line += len(unit.new) - length
    return Position(file, line, None, units)


def positions(sources: Sources, off: Subset, places: Iterable[Place]) -> list[Position]:
    """Those of a failure's places that are in changed files."""
    return [
        locate(sources, off, sources.by_path[place.path], place.line - 1)
        for place in places
        if place.path in sources.by_path and place.line
    ]


def in_same_function(sources: Sources, position: Position) -> list[Region]:
    outline = sources.new.outline(position.file)
    function = outline and outline.function_at(position.line)
    return _touching(position, function.lines if function else range(0))


def in_same_statement(sources: Sources, position: Position) -> list[Region]:
    """An error names one line of a call that may have many."""
    outline = sources.new.outline(position.file)
    if outline is None or position.line >= len(outline.code):
        return _touching(position, range(0))
    lines = outline.construct_at(outline.statement_start(position.line))
    return _touching(position, lines[:-1])


def _touching(position: Position, lines: range) -> list[Region]:
    return [
        unit
        for unit in position.units
        if unit is position.inside
        or (lines and unit.new.start <= lines.stop and lines.start < unit.new.stop)
    ]


def terms(text: bytes) -> frozenset[bytes]:
    """Whole names and their parts, so that `stripComments` matches `strip_comments`."""
    names = set(_NAME.findall(text))
    parts = {_ENDING.sub(b"", part.lower()) for name in names for part in _TERM.findall(name)}
    return frozenset(parts | {name.lower().replace(b"_", b"") for name in names})


def affinities(
    wanted: frozenset[bytes], documents: Mapping[int, frozenset[bytes]]
) -> dict[int, float]:
    """Score each document from 0 to 1 by its `wanted` terms. A rare term counts for more."""
    shared = {index: document & wanted for index, document in documents.items()}
    counts = Counter(term for common in shared.values() for term in common)
    scale = log(len(documents) + 1)

    def score(common: Iterable[bytes]) -> float:
        rarities = sorted((log((len(documents) + 1) / counts[t]) for t in common), reverse=True)
        return sum(r / 2**rank for rank, r in enumerate(rarities[:_TERMS_COUNTED], 1)) / scale

    return {index: score(common) for index, common in shared.items()}
