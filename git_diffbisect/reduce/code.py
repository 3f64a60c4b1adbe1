"""The source pass: sort the pieces of all files by how likely the failure is to need them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePosixPath

from git_diffbisect.files import Mode
from git_diffbisect.hints.sources import MAX_PARSED_BYTES
from git_diffbisect.reduce.units import Files, Lot, Unit, inside_files
from git_diffbisect.syntax.languages import language_of
from git_diffbisect.syntax.pieces import Piece, Pieces, Role, pieces_of
from git_diffbisect.tracing import Trace

_REEXPORTING = ("__init__", "index", "mod", "lib")
_Test = Callable[[str, Piece], bool]


class Code:
    def __init__(self, files: Files, editable: Collection[str]) -> None:
        self._files = files
        self._parsed: dict[str, Pieces] = {
            path: pieces_of(language, file.data)
            for path, file in sorted(files.items())
            if (language := language_of(path))
            and file.mode is not Mode.SYMLINK
            and len(file.data) <= MAX_PARSED_BYTES
        }
        self._editable = [path for path in self._parsed if path in editable]
        self._uses: Counter[bytes] = Counter()
        self._imports: Counter[bytes] = Counter()
        for pieces in self._parsed.values():
            self._uses.update({name: len(places) for name, places in pieces.uses.items()})
            self._imports += pieces.imported

    def inert(self) -> Lot:
        return self._lot(lambda _, piece: piece.role is Role.INERT, needed=0.3)

    def idle(self, trace: Trace) -> Lot:
        """Statements that never ran. Their functions stay, since a name may still be looked up."""

        def is_idle(path: str, piece: Piece) -> bool:
            is_code = piece.role is not Role.INERT and not piece.family.has_commas
            return is_code and path in trace.lines and trace.lines[path].isdisjoint(piece.lines)

        return self._lot(is_idle, needed=0.5)

    def unnamed(self) -> Lot:
        """Definitions and imports that nothing else mentions."""
        return self._lot(self._is_unnamed, needed=0.7)

    def hollow(self) -> Lot:
        """Functions with nothing left in them."""

        def is_hollow(path: str, piece: Piece) -> bool:
            return bool(piece.body) and piece not in holders[path]

        holders = {
            path: {p.parent for p in self._parsed[path].all if p.role is Role.STATEMENT}
            | {p.parent for p in self._parsed[path].all if p.role is Role.DEFINITION}
            for path in self._editable
        }
        return self._lot(is_hollow, share=0.15)

    def statements(self) -> Lot:
        """All that may well matter. What defines a name goes after what may be using it."""
        lot = self._lot(lambda _, piece: not self._is_declaration(piece), share=0.4, nested=True)
        return Lot(sorted(lot.units, key=lambda unit: -unit.size), lot.remove, lot.need)

    def declarations(self) -> Lot:
        return self._lot(lambda _, piece: self._is_declaration(piece), share=0.7, nested=True)

    def _is_declaration(self, piece: Piece) -> bool:
        is_top_level = piece.parent is None or piece.parent.role is Role.IMPORT
        return piece.role is Role.IMPORT or (
            piece.role is Role.DEFINITION and (is_top_level or bool(piece.body))
        )

    def _is_unnamed(self, path: str, piece: Piece) -> bool:
        if piece.role not in (Role.DEFINITION, Role.IMPORT) or not piece.names:
            return False
        pieces = self._parsed[path]
        names = piece.names[-1:] if piece.role is Role.IMPORT and piece.parent else piece.names

        def uses_elsewhere(name: bytes) -> int:
            places = pieces.uses[name]
            within = sum(piece.start <= place < piece.end for place in places)
            if piece.role is Role.DEFINITION:
                return self._uses[name] - within + name.startswith(b"__")
            if PurePosixPath(path).stem in _REEXPORTING:
                return self._uses[name] - self._imports[name]
            return len(places) - pieces.imported[name]

        return not any(map(uses_elsewhere, names))

    def _lot(self, test: _Test, needed: float = 0, share: float = 0, nested: bool = False) -> Lot:
        """Either about `needed` of its units are needed, or about this `share` of them."""
        units = [unit for path in self._editable for unit in self._units(path, test, nested)]
        remove = inside_files(self._files, lambda path, parts: self._parsed[path].without(parts))
        return Lot(units, remove, share or needed / max(len(units), 1))

    def _units(self, path: str, test: _Test, nested: bool) -> Iterator[Unit]:
        """Last first: what stands below tends to use what stands above."""
        pieces = self._parsed[path]
        chosen = {piece: None for piece in pieces.all if test(path, piece)}
        for piece in reversed(chosen):
            is_alone = piece.family.owner and len(piece.family.members) == 1
            if (nested and not is_alone) or (not nested and piece.parent not in chosen):
                yield Unit(self._key(path, piece), path, piece, piece.end - piece.start)

    def _key(self, path: str, piece: Piece) -> tuple[str | bytes, ...]:
        """By first lines, which stay as they are while the piece is hollowed out."""
        heads = []
        enclosing: Piece | None = piece
        while enclosing:
            start = self._parsed[path].source[enclosing.start : enclosing.end][:200]
            heads.append(start.partition(b"\n")[0])
            enclosing = enclosing.parent
        return "source", path, *heads
