"""Which hunks only parse together, and which candidates cannot parse at all."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import chain, count

from git_diffbisect.diff import FileChange, Kind, Region
from git_diffbisect.ecosystems.outline import Outline
from git_diffbisect.ecosystems.syntax import MAX_PARSED_BYTES, format_of
from git_diffbisect.hints.links import Link
from git_diffbisect.hints.sources import Sources
from git_diffbisect.subset import Subset

_MOST_CUTS = 12  # of one size, when a group of hunks is cut down
_Context = list[tuple[str, int]]
_Pair = tuple[Region, Region]


def bracket_links(sources: Sources, file: FileChange) -> Iterator[Link]:
    """Tie a hunk that opens or closes a construct to the hunk that makes up for it."""
    old, new = sources.old.outline(file), sources.new.outline(file)
    hunks = [region for region in sources.regions(file) if region.kind is Kind.REGION]
    if old and new and len(hunks) > 1:
        find = _pairs_by_brackets if new.language.brackets else _pairs_by_context
        for opener, closer in find(old, new, hunks):
            yield from ((opener.index, closer.index), (closer.index, opener.index))


def _pairs_by_brackets(old: Outline, new: Outline, hunks: list[Region]) -> Iterator[_Pair]:
    """A hunk that changes the depth is made up for by the next that changes it the other way."""
    for tokens in new.language.brackets:
        waiting: list[tuple[Region, bool]] = []  # one for each level, and whether it was deepened
        for hunk in hunks:
            change = new.opened(hunk.new, *tokens) - old.opened(hunk.old, *tokens)
            for _ in range(abs(change)):
                if waiting and waiting[-1][1] != (change > 0):
                    yield waiting.pop()[0], hunk
                else:
                    waiting.append((hunk, change > 0))


def _pairs_by_context(old: Outline, new: Outline, hunks: list[Region]) -> Iterator[_Pair]:
    """Compare the constructs that are open on the two sides at the lines between hunks.

    Where they are the same, one side's text can be spliced to the other's. So the two trees answer
    for every hunk, with no further parsing.
    """
    lines = new.source.split(b"\n")
    opener: Region | None = None
    before: tuple[_Context, _Context] = ([], [])
    stops = [*(hunk.new.start for hunk in hunks[1:]), len(lines)]
    for hunk, stop in zip(hunks, stops, strict=False):
        gap = [n for n in range(hunk.new.stop, stop) if lines[n].strip()]
        if not gap:
            continue
        shift = hunk.old.stop - hunk.new.stop
        after = _difference(old.context(gap[0] + shift), new.context(gap[0]))
        if opener and after != before:
            yield opener, hunk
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


def line_links(sources: Sources, pieces: list[Region]) -> Iterator[Link]:
    """Link the lines of one hunk, so that a construct is removed or restored as a whole."""
    for side in (sources.new, sources.old):
        outline = side.outline(pieces[0].file)
        if outline is None:
            continue
        holders = {line: piece for piece in pieces for line in side.span(piece)}
        for line, piece in holders.items():
            if sources.opposite(side).span(piece) or not outline.code[line].strip():
                continue
            construct = outline.construct_at(line)
            for inner in filter(None, map(holders.get, construct[1:])):
                yield (piece.index, inner.index) if side.is_new else (inner.index, piece.index)
            closer = holders.get(construct[-1])
            if closer and not sources.new.words(closer) | sources.old.words(closer):
                yield (closer.index, piece.index) if side.is_new else (piece.index, closer.index)


class Parsing:
    """Finds syntax errors in candidates, for those of `files` that parse in base and in full."""

    def __init__(self, sources: Sources, files: list[FileChange]) -> None:
        self._sources = sources
        self._files = set(files)
        self.brackets = cache(lambda file: list(bracket_links(sources, file)))
        self.broken_file = cache(self._broken_file)
        self.partners = cache(self._partners)
        self._parses = cache(self._parse)

    def offender(self, off: Subset, file: FileChange) -> Region:
        """The first reverted region that breaks the file. A parser may notice only much later."""
        reverted = tuple(self._sources.changes.by_file(off)[file])
        inside = {index for a, b in self.brackets(file) for index in range(a, b)}
        ends = [n for n, r in enumerate(reverted[:-1], 1) if r.index not in inside]
        place = bisect_left(ends, True, key=lambda end: not self._parses(file, reverted[:end]))
        return reverted[ends[place - 1] if place else 0]

    def _partners(self, offender: Region) -> Subset:
        """A few hunks, the offender among them, that parse when they alone are reverted."""
        file, regions = offender.file, self._sources.regions(offender.file)
        at = offender.index - file.regions.start
        windows = (tuple(regions[max(at + 1 - 2**n // 2, 0) : at + 2**n]) for n in count(1))
        group = next(w for w in chain([(offender,)], windows) if self._parses(file, w))
        size = len(group)
        while size := size // 2:
            others = [region for region in group if region is not offender]
            for start in range(0, len(others), size)[:_MOST_CUTS]:
                fewer = tuple(r for r in group if r not in others[start : start + size])
                group = fewer if self._parses(file, fewer) else group
        return Subset.of(region.index for region in group)

    def _broken_file(self, off: Subset) -> FileChange | None:
        for file, reverted in self._sources.changes.by_file(off).items():
            is_mixed = [region.index for region in reverted] != list(file.regions)
            if file in self._files and is_mixed and not self._parses(file, tuple(reverted)):
                ends = (), tuple(self._sources.regions(file))
                if all(self._parses(file, end) for end in ends):
                    return file
        return None

    def _parse(self, file: FileChange, reverted: tuple[Region, ...]) -> bool:
        reader = format_of(file.path)
        mixture = reader and self._sources.changes.mix(file, reverted)
        if not reader or not mixture or len(mixture[1].data) > MAX_PARSED_BYTES:
            return True
        return reader.parses(mixture[1].data)
