"""Open hunks into their pieces, and tell which of those belong together."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from git_diffbisect.diff import FileChange, Kind, Region
from git_diffbisect.hints.links import Link, Ties
from git_diffbisect.hints.sources import Sources, words_in
from git_diffbisect.hints.structure import line_links
from git_diffbisect.subset import Subset


class Opening:
    def __init__(self, sources: Sources, ties: Ties) -> None:
        self._sources, self._changes, self._ties = sources, sources.changes, ties
        self._pieces_of = cache(self._tie_pieces)
        self._lines_of = cache(self._tie_lines)

    def opened(self, wanted: Subset, among: Subset, finest: bool) -> Subset:
        """`among`, with each of the `wanted` as its pieces.

        Hunks of one file are opened together, and so are those of files that code moved between.
        """
        changes, alignment = self._changes, self._changes.alignment
        hunks = changes.by_file(among & changes.everything - changes.dependencies)
        files = {changes[index].file for index in wanted & changes.everything}
        if alignment:
            files = files.union(*map(alignment.related, files))
        opened = among
        for file in files & hunks.keys():
            own = Subset.of(hunk.index for hunk in hunks[file])
            if (pieces := self._pieces_of(file)) is not None:
                if finest:
                    pieces = [part for whole in pieces for part in changes.parts(whole) or [whole]]
                touched = (p.index for p in pieces if self._touches(p, among))
                opened = opened - own | Subset.of(touched)
            elif finest:
                for hunk in own & wanted:
                    opened = _replaced(opened, hunk, self._lines_of(hunk))
        for index in wanted - changes.everything:
            opened = _replaced(
                opened, index, Subset.of(p.index for p in changes.parts(changes[index]))
            )
        return opened

    def _touches(self, piece: Region, hunks: Subset) -> bool:
        """Whether one of these hunks holds some of its new lines, or of its old ones."""
        assert piece.piece
        changes = self._changes
        for side, file, lines in (
            (1, piece.file, piece.new),
            (0, piece.piece.origin, piece.piece.old),
        ):
            for index in Subset.span(file.regions) & hunks:
                span = changes.spans(changes[index])[side]
                if span.start < lines.stop and lines.start < span.stop:
                    return True
        return changes.whole(piece.index) in hunks

    def _tie_lines(self, index: int) -> Subset:
        is_new_code = self._changes[index].kind is Kind.ADDED and self._changes.alignment
        if is_new_code and self._sources.new.language(self._changes[index].file):
            return Subset()  # to delete some of its lines would make code that nobody wrote
        lines = self._changes.pieces(index)
        self._ties.link(line_links(self._sources, lines) if lines else ())
        return Subset.of(line.index for line in lines)

    def _tie_pieces(self, file: FileChange) -> list[Region] | None:
        """Returns those that are no part of another."""
        if (pieces := self._changes.aligned(file)) is None:
            return None
        parts = {part for piece in pieces for part in self._changes.parts(piece)}
        by_definition = defaultdict(list)
        for piece in pieces:
            if piece.piece and piece.piece.definition and not piece.piece.parts:
                by_definition[piece.piece.definition].append(piece.index)
        self._ties.associate(by_definition.values())
        self._ties.link(self._name_links(pieces))
        return [piece for piece in pieces if piece not in parts]

    def _name_links(self, pieces: list[Region]) -> Iterator[Link]:
        """A piece that takes a definition away takes its uses along, and a use brings it back."""
        changes, old, new = self._changes, self._sources.old, self._sources.new
        gained, lost = (defaultdict[bytes, list[tuple[Region, bool]]](list) for _ in range(2))
        words = {}
        for piece in pieces:
            before, after = words_in(changes.restored(piece)), new.words(piece)
            words[piece] = before, after
            for side, own, other, found in (
                (new, after, before, gained),
                (old, before, after, lost),
            ):
                outline = side.outline(piece.file)
                for definition in outline.definitions_in(side.span(piece)) if outline else ():
                    if definition.name in own - other:
                        found[definition.name].append((piece, definition.scope is not None))

        def sees(user: Region, definer: Region, is_local: bool) -> bool:
            assert user.piece and definer.piece
            is_beside = user.piece.definition == definer.piece.definition
            return user is not definer and (is_beside or not is_local)

        for user, (before, after) in words.items():
            for name in after - before:
                yield from (
                    (d.index, user.index) for d, local in gained[name] if sees(user, d, local)
                )
            for name in before - after:
                yield from (
                    (user.index, d.index) for d, local in lost[name] if sees(user, d, local)
                )


def _replaced(regions: Subset, index: int, pieces: Subset) -> Subset:
    return regions - Subset.of([index]) | pieces if pieces else regions
