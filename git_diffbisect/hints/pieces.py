"""Open hunks into their pieces."""

from git_diffbisect.diff import Changes, Kind, Region
from git_diffbisect.ecosystems.syntax import language_of
from git_diffbisect.subset import EMPTY, Subset


def opened(changes: Changes, wanted: Subset, among: Subset, by_line: bool) -> Subset:
    """`among`, with each of the `wanted` as its pieces, or with `by_line` at least as its lines.

    Hunks of one file are opened together, and so are those of files that code moved between.
    """
    files = {changes[index].file for index in wanted & changes.everything - changes.dependencies}
    if changes.alignment:
        files = files.union(*map(changes.alignment.related, files))
    result = among
    for file in files:
        own = Subset.span(file.regions)
        if (pieces := changes.aligned(file)) is not None:
            inside = (piece.index for piece in pieces if _lies_in(changes, piece, among))
            result = result - own | Subset.of(inside)
            continue
        for index in own & wanted if by_line else ():
            if lines := _lines_of(changes, changes[index]):
                result = result - Subset.of([index]) | lines
    return result


def _lies_in(changes: Changes, piece: Region, hunks: Subset) -> bool:
    """Whether one of these hunks holds some of the piece, or some of its source."""
    assert piece.piece
    failing, passing = (0, 1) if changes.onto_base else (1, 0)
    places = (
        (piece.file, failing, changes.spans(piece)[failing]),
        (piece.piece.origin, passing, piece.piece.source),
    )
    spans = (
        (lines, changes.spans(changes[index])[side])
        for file, side, lines in places
        for index in Subset.span(file.regions) & hunks
    )
    is_own = changes.whole(piece.index) in hunks
    return is_own or any(a.start < b.stop and b.start < a.stop for a, b in spans)


def _lines_of(changes: Changes, hunk: Region) -> Subset:
    if hunk.kind is Kind.ADDED and changes.alignment and language_of(hunk.path):
        return EMPTY  # to delete some lines of new code would make code that nobody wrote
    return Subset.of(line.index for line in changes.pieces(hunk.index))
