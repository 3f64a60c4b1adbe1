"""Open hunks into their pieces."""

from git_diffbisect.diff import Changes, Kind, Region
from git_diffbisect.ecosystems.syntax import language_of
from git_diffbisect.subset import EMPTY, Subset


def opened(changes: Changes, wanted: Subset, among: Subset) -> Subset:
    """`among`, with each of the `wanted` as its pieces if it has any.

    Hunks of one file are opened together, and so are those of files that code moved between.
    """
    files = {changes[index].file for index in wanted & changes.everything - changes.dependencies}
    if changes.alignment:
        files = files.union(*map(changes.alignment.related, files))
    result = among
    for file in files:
        if (pieces := changes.aligned(file)) is not None:
            inside = (piece.index for piece in pieces if _lies_in(changes, piece, among))
            result = result - Subset.span(file.regions) | Subset.of(inside)
    return result


def without_moves(changes: Changes, regions: Subset) -> Subset:
    pieces = ((index, changes[index].piece) for index in regions - changes.everything)
    return regions - Subset.of(index for index, piece in pieces if piece and piece.is_move)


def split(changes: Changes, wanted: Subset, among: Subset) -> Subset:
    """`among`, with each of the `wanted` hunks as its lines."""
    for index in wanted & among & changes.everything - changes.dependencies:
        if lines := _lines_of(changes, changes[index]):
            among = among - Subset.of([index]) | lines
    return among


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
