"""Regions that belong together because they are in one function or class."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from git_diffbisect.diff import Kind, Region
from git_diffbisect.ecosystems.outline import Block
from git_diffbisect.hints.sources import Side, Sources

_MAX_WRAPPER_LINES = 200  # a longer function with no name is a module in all but name


def by_function(sources: Sources, regions: list[Region]) -> Iterator[list[int]]:
    for side in (sources.old, sources.new):
        groups = defaultdict(list)
        for hunk in (region for region in regions if region.kind is Kind.REGION):
            for function in _functions_of(side, hunk):
                groups[function].append(hunk.index)
        yield from groups.values()


def by_definition(sources: Sources, regions: list[Region]) -> Iterable[list[int]]:
    """By the outermost class or function that has a name, in full."""
    groups = defaultdict(list)
    for region in (region for region in regions if region.kind is Kind.REGION):
        outline = sources.new.outline(region.file)
        block = outline and outline.block_at(region.new.start - (not region.new))
        if name := next(filter(None, block.path), None) if block else None:
            groups[region.file, name].append(region.index)
    return groups.values()


def _functions_of(side: Side, hunk: Region) -> list[Block]:
    outline = side.outline(hunk.file)
    lines = side.code_lines(hunk)
    found = [side.function(hunk), outline.function_at(lines[-1]) if outline and lines else None]
    return [
        function
        for function in dict.fromkeys(filter(None, found))
        if function.name or len(function.lines) <= _MAX_WRAPPER_LINES
    ]
