"""Which hunks only parse together, and which candidates cannot parse at all."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from git_diffbisect.changes import FileChange, Kind, Region
from git_diffbisect.hints.names import Link
from git_diffbisect.hints.sources import Sources
from git_diffbisect.subset import Subset
from git_diffbisect.syntax.errors import first_error

_Context = list[tuple[str, int]]


def bracket_links(sources: Sources, file: FileChange) -> Iterator[Link]:
    """Tie a hunk that opens or closes a construct to the hunk that makes up for it.

    At an unchanged line where the same constructs are open on both sides, one side's text can
    be spliced to the other's. So the two trees answer for every hunk, with no further parsing.
    """
    old, new = sources.old.outline(file), sources.new.outline(file)
    hunks = [region for region in sources.regions(file) if region.kind is Kind.REGION]
    if not old or not new:
        return
    opener: Region | None = None
    before: tuple[_Context, _Context] = ([], [])
    for hunk, following in pairwise(hunks):
        gap = [n for n in range(hunk.new.stop, following.new.start) if new.code[n].strip()]
        if not gap:
            continue
        shift = hunk.old.stop - hunk.new.stop
        after = _difference(old.context(gap[0] + shift), new.context(gap[0]))
        if opener and after != before:
            yield from ((opener.index, hunk.index), (hunk.index, opener.index))
        before = after
        if any(after) and len(gap) > 1:
            before = _difference(old.context(gap[-1] + shift), new.context(gap[-1]))
        opener = (opener or hunk) if any(before) else None


def _difference(old: _Context, new: _Context) -> tuple[_Context, _Context]:
    while old and new and old[0] == new[0]:
        old, new = old[1:], new[1:]
    while old and new and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    # Only a change of depth is sure to need another hunk.
    return (old, new) if len(old) != len(new) else ([], [])


def piece_links(sources: Sources, pieces: list[Region]) -> Iterator[Link]:
    """Among the lines of one hunk: an added construct goes whole, and a removed one returns so."""
    for side in (sources.new, sources.old):
        outline = side.outline(pieces[0].file)
        holders = {line: piece for piece in pieces for line in side.span(piece)}
        for line, piece in holders.items() if outline else ():
            assert outline
            if sources.opposite(side).span(piece) or not outline.code[line].strip():
                continue
            construct = outline.construct_at(line)
            for inner in filter(None, map(holders.get, construct[1:])):
                yield (piece.index, inner.index) if side.is_new else (inner.index, piece.index)
            closer = holders.get(construct[-1])
            if closer and not sources.new.words(closer) | sources.old.words(closer):
                yield (closer.index, piece.index) if side.is_new else (piece.index, closer.index)


class Parsing:
    """Checks only `files`, and of those only the ones that parse in both base and full."""

    def __init__(self, sources: Sources, files: list[FileChange]) -> None:
        self._sources = sources
        self._files = set(files)
        self.first_error = cache(self._first_error)
        self._error_in = cache(self._parse)
        self._is_trusted = cache(self._parses_at_both_ends)

    def _first_error(self, off: Subset) -> tuple[FileChange, int] | None:
        """A file of the candidate that does not parse, and the line."""
        for file, reverted in self._sources.changes.by_file(off).items():
            is_mixed = [region.index for region in reverted] != list(file.regions)
            if file in self._files and is_mixed:
                line = self._error_in(file, tuple(reverted))
                if line is not None and self._is_trusted(file):
                    return file, line
        return None

    def _parses_at_both_ends(self, file: FileChange) -> bool:
        base = tuple(self._sources.regions(file))
        return self._error_in(file, ()) is None and self._error_in(file, base) is None

    def _parse(self, file: FileChange, reverted: tuple[Region, ...]) -> int | None:
        language = self._sources.new.language(file)
        mixture = language and self._sources.changes.mix(file, reverted)
        return first_error(language, mixture[1].data) if language and mixture else None
