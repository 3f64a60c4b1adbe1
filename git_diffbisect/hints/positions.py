"""Find, in terms of full, a line that a candidate's output speaks of."""

from dataclasses import dataclass

from git_diffbisect.diff import FileChange, Kind, Region
from git_diffbisect.failure import Failure
from git_diffbisect.hints.sources import Sources
from git_diffbisect.subset import Subset


@dataclass(frozen=True)
class Position:
    file: FileChange
    line: int  # in full, from 0
    inside: Region | None  # the region whose text that line is
    units: list[Region]  # the file's regions, with a partly reverted one as its pieces


def locate(sources: Sources, off: Subset, file: FileChange, line: int) -> Position:
    changes = sources.changes
    split = {changes.whole(index) for index in off - changes.everything}
    units = [
        unit
        for region in sources.regions(file)
        for unit in (changes.pieces(region.index) if region.index in split else [region])
    ]
    for unit in units:
        if unit.kind in (Kind.ADDED, Kind.DELETED):
            return Position(file, line, unit, units)
        if line < unit.new.start:
            break
        length = len(unit.old if unit.index in off else unit.new)
        if line < unit.new.start + length:
            return Position(file, unit.new.start if unit.index in off else line, unit, units)
        line += len(unit.new) - length
    return Position(file, line, None, units)


def positions(sources: Sources, off: Subset, failure: Failure) -> list[Position]:
    """The failure's places in changed files, innermost first."""
    return [
        locate(sources, off, sources.by_path[place.path], place.line - 1)
        for place in failure.places
        if place.path in sources.by_path and place.line
    ]


def in_same_function(sources: Sources, position: Position) -> list[Region]:
    outline = sources.new.outline(position.file)
    function = outline and outline.function_at(position.line)
    lines = function.lines if function else range(0)
    return [
        unit
        for unit in position.units
        if unit is position.inside or (unit.new.start <= lines.stop and lines.start < unit.new.stop)
    ]
