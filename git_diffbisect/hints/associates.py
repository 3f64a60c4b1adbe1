"""Regions that were probably written as one change, though no name says so."""

from collections import defaultdict
from collections.abc import Iterator

from git_diffbisect.diff import Kind, Region
from git_diffbisect.ecosystems.outline import Block
from git_diffbisect.hints.signatures import resigned_name
from git_diffbisect.hints.sources import Side, Sources

_MAX_WRAPPER_LINES = 200  # a longer function with no name is a module in all but name
_MAX_CALLERS = 30


def associations(sources: Sources, regions: list[Region]) -> Iterator[list[int]]:
    """The hunks of one function, and a changed signature with the hunks that call it."""
    hunks = [region for region in regions if region.kind is Kind.REGION]
    mentions = defaultdict(list)
    for hunk in hunks:
        for word in sources.old.words(hunk) | sources.new.words(hunk):
            mentions[word].append(hunk.index)
    for side in (sources.old, sources.new):
        by_function = defaultdict(list)
        for hunk in hunks:
            for function in _functions(side, hunk):
                by_function[function].append(hunk.index)
                name = resigned_name(sources, side, hunk, function)
                if name and len(mentions[name]) <= _MAX_CALLERS:
                    yield [hunk.index, *mentions[name]]
        yield from by_function.values()


def _functions(side: Side, hunk: Region) -> list[Block]:
    outline = side.outline(hunk.file)
    lines = side.code_lines(hunk)
    found = [side.function(hunk), outline.function_at(lines[-1]) if outline and lines else None]
    return [
        function
        for function in dict.fromkeys(filter(None, found))
        if function.name or len(function.lines) <= _MAX_WRAPPER_LINES
    ]
