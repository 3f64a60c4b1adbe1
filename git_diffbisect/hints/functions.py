"""Hunks that belong together because they are in one function, or follow its new signature."""

import re
from collections import defaultdict
from collections.abc import Iterator

from git_diffbisect.diff import Kind, Region
from git_diffbisect.ecosystems.outline import Block
from git_diffbisect.hints.links import Link
from git_diffbisect.hints.sources import Side, Sources

_OPTIONAL = re.compile(rb"[=?]|\.\.\.")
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
            for function in _functions_of(side, hunk):
                by_function[function].append(hunk.index)
                name = _name_if_arity_changes(sources, side, hunk, function)
                if name and len(mentions[name]) <= _MAX_CALLERS:
                    yield [hunk.index, *mentions[name]]
        yield from by_function.values()


def _functions_of(side: Side, hunk: Region) -> list[Block]:
    outline = side.outline(hunk.file)
    lines = side.code_lines(hunk)
    found = [side.function(hunk), outline.function_at(lines[-1]) if outline and lines else None]
    return [
        function
        for function in dict.fromkeys(filter(None, found))
        if function.name or len(function.lines) <= _MAX_WRAPPER_LINES
    ]


def _name_if_arity_changes(
    sources: Sources, side: Side, hunk: Region, function: Block
) -> bytes | None:
    """The name by which the function is called, if the hunk changes its number of parameters."""
    other = sources.opposite(side).function(hunk)
    in_header = side.span(hunk).start < function.body.start
    if not (in_header and other and other.parameters != function.parameters):
        return None
    return function.called_as


def call_links(sources: Sources, hunks: list[Region]) -> Iterator[Link]:
    """A call that gains or loses an argument goes with the header that does the same."""
    headers = defaultdict(list)
    for hunk in hunks:
        function = sources.new.function(hunk)
        if function and (name := _name_if_arity_changes(sources, sources.new, hunk, function)):
            headers[name].append(hunk)
    for caller in hunks:
        for name in sources.old.words(caller) & sources.new.words(caller) & headers.keys():
            growth = _growth(sources, caller, name)
            for header in headers[name]:
                if header is caller or not growth or growth != _growth(sources, header, name):
                    continue
                longer = sources.new if growth > 0 else sources.old
                link = (header.index, caller.index) if growth > 0 else (caller.index, header.index)
                yield link
                if not _OPTIONAL.search(_list_after(name, longer, header)):
                    yield link[1], link[0]


def _growth(sources: Sources, hunk: Region, name: bytes) -> int:
    old, new = (_list_after(name, side, hunk) for side in (sources.old, sources.new))
    return sum(sign * (text.count(b",") + bool(text)) for sign, text in ((-1, old), (1, new)))


def _list_after(name: bytes, side: Side, hunk: Region) -> bytes:
    """The arguments or parameters that follow the name, with "_" for what is in brackets."""
    text = b" ".join(side.code(hunk)).partition(name)[2].partition(b"(")[2]
    nested = 1
    while nested:
        text, nested = re.subn(rb"[(\[{][^()\[\]{}]*[)\]}]", b"_", text)
    return text.partition(b")")[0].strip(b" \t,")
