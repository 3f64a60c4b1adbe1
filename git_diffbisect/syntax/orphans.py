"""What a removal leaves unused, in a language whose compiler rejects that."""

from collections.abc import Collection

from git_diffbisect.syntax.outline import WORD
from git_diffbisect.syntax.pieces import Piece, Pieces, Role


def with_orphans(pieces: Pieces, removed: Collection[Piece]) -> list[Piece]:
    """Also the imports and local variables that only the removed pieces were using."""
    gone = list(removed)
    if not pieces.language.rejects_unused:
        return gone
    users = {piece: places for piece in pieces.all if (places := _uses(pieces, piece))}
    for cut in gone:
        for piece in list(users):
            users[piece] = [place for place in users[piece] if not cut.covers(place)]
            if not users[piece]:
                del users[piece]
                gone.append(piece)
    return gone


def _uses(pieces: Pieces, piece: Piece) -> list[int]:
    if piece.role is Role.IMPORT:
        # Without an alias, the package's name is one of the words in its path.
        names = piece.names or WORD.findall(pieces.source[piece.start : piece.end])
    elif piece.role is Role.DEFINITION and piece.function and not piece.has_block:
        names = piece.names
    else:
        return []
    return [
        place
        for name in names
        for place in pieces.uses.get(name, ())
        if not piece.covers(place) and (not piece.function or piece.function.covers(place))
    ]
