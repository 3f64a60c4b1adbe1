"""How often what a piece defines or imports is used outside it, as far as names alone can tell.

It only decides what is tried first, so a wrong count costs runs and nothing else.
"""

from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

from git_diffbisect.reduce.pieces import Piece, Pieces, Role


class Mentions:
    def __init__(self, parsed: Mapping[str, Pieces]) -> None:
        self._parsed = parsed
        self.anywhere: Counter[bytes] = Counter()  # apart from definitions
        self._outward: dict[str, Counter[bytes]] = {}  # those that can reach into another file
        self._reaching: Counter[bytes] = Counter()
        for path, pieces in parsed.items():
            uses = Counter({name: len(at) for name, at in pieces.uses.items()}) - pieces.defined
            outward = uses if pieces.has_wildcard else pieces.imported + pieces.qualified
            self._outward[path] = outward
            self.anywhere.update(uses)
            self._reaching.update(outward)

    def __call__(self, path: str, piece: Piece) -> int:
        names = piece.names[-1:] if piece.role is Role.IMPORT and piece.parent else piece.names
        return sum(max(self._of(name, path, piece), 0) for name in names)

    def _of(self, name: bytes, path: str, piece: Piece) -> int:
        pieces = self._parsed[path]
        places = pieces.uses[name]
        from_afar = self._reaching[name] - self._outward[path][name]
        if piece.role is Role.IMPORT:
            is_passed_on = PurePosixPath(path).stem in pieces.language.reexporting_modules
            return len(places) - pieces.imported[name] + (from_afar if is_passed_on else 0)
        within = sum(piece.start <= place < piece.end for place in places)
        if not piece.is_member and (function := piece.function):
            return sum(function.start <= place < function.end for place in places) - within
        own_uses = within - piece.names.count(name)
        if piece.is_member or not pieces.language.imports_names:
            return self.anywhere[name] - own_uses
        return len(places) - pieces.defined[name] - own_uses + from_afar
