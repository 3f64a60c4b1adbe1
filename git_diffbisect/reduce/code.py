"""The source pass: sort the pieces of all files by how likely the failure is to need them."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from git_diffbisect.files import Mode
from git_diffbisect.hints.sources import MAX_PARSED_BYTES
from git_diffbisect.reduce.units import Files, Lot, Unit, inside_files
from git_diffbisect.syntax.languages import language_of
from git_diffbisect.syntax.pieces import Piece, Pieces, Role, pieces_of
from git_diffbisect.tracing import Trace

_REEXPORTING = ("__init__", "index", "mod", "lib")
_CODE = (Role.IMPORT, Role.DEFINITION, Role.STATEMENT)
_DETAILS = (Role.ARGUMENT, Role.SHORTCUT)
_HEAD_BYTES = 200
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
        self._uses: Counter[bytes] = Counter()  # of each name, apart from its definitions
        self._imports: Counter[bytes] = Counter()
        for pieces in self._parsed.values():
            self._uses.update({name: len(places) for name, places in pieces.uses.items()})
            self._uses.subtract(pieces.defined)
            self._imports += pieces.imported

    def inert(self) -> Lot:
        return self._likely("inert", lambda _, piece: piece.role is Role.INERT, needed=0.3)

    def idle(self, trace: Trace) -> Lot:
        """Statements that never ran. Their functions stay, since a name may still be looked up."""

        def is_idle(path: str, piece: Piece) -> bool:
            is_code = piece.role in _CODE and not piece.family.has_commas
            return is_code and path in trace.lines and trace.lines[path].isdisjoint(piece.lines)

        return self._likely("idle", is_idle, needed=0.5)

    def unnamed(self) -> Lot:
        """Definitions and imports that nothing else mentions."""

        def is_unnamed(path: str, piece: Piece) -> bool:
            is_implicit = any(name.startswith(b"__") for name in piece.names) and piece.is_function
            return _is_named(piece) and not is_implicit and not self._mentions(path, piece)

        return self._likely("unnamed", is_unnamed, needed=0.7)

    def hollow(self) -> Lot:
        """Functions with no statement left in them."""
        holders = {
            piece.parent
            for path in self._editable
            for piece in self._parsed[path].all
            if piece.role in _CODE and not self._head(path, piece).startswith(b"@")
        }
        return self._likely("hollow", lambda _, p: p.is_function and p not in holders, needed=3)

    def statements(self) -> Lot:
        """All that may well matter. What defines a name goes after what is using it."""

        def is_statement(path: str, piece: Piece) -> bool:
            return piece.role not in _DETAILS and not self._is_declaration(path, piece)

        return self._uncertain(is_statement, share=0.4)

    def details(self) -> Lot:
        """Guards, operands, arguments and parameters."""
        return self._uncertain(lambda _, piece: piece.role in _DETAILS, share=0.5, lasting=True)

    def declarations(self) -> Lot:
        """Definitions and imports that something mentions."""
        return self._uncertain(self._is_declaration, share=0.8, lasting=True)

    def _is_declaration(self, path: str, piece: Piece) -> bool:
        return _is_named(piece) and bool(self._mentions(path, piece))

    def _mentions(self, path: str, piece: Piece) -> int:
        """How often the piece's names are used outside it, as far as names alone can tell."""
        pieces = self._parsed[path]
        names = piece.names[-1:] if piece.role is Role.IMPORT and piece.parent else piece.names

        def of(name: bytes) -> int:
            places = pieces.uses[name]
            if piece.role is Role.IMPORT and PurePosixPath(path).stem in _REEXPORTING:
                return self._uses[name] - self._imports[name] + self._reimports(path, name)
            if piece.role is Role.IMPORT:
                return len(places) - pieces.imported[name]
            within = sum(piece.start <= place < piece.end for place in places)
            return self._uses[name] - within + piece.names.count(name)

        return sum(max(of(name), 0) for name in names)

    def _reimports(self, path: str, name: bytes) -> int:
        return self._imports[name] - self._parsed[path].imported[name]

    def _likely(self, kind: str, test: _Test, needed: float) -> Lot:
        """The outermost of these pieces, of which about `needed` are needed."""
        units = [
            self._unit(kind, path, piece)
            for path, chosen in self._chosen(test)
            # Last first: what stands below tends to use what stands above.
            for piece in reversed(chosen)
            if piece.parent not in chosen
        ]
        return self._lot(units, min(needed / max(len(units), 1), 0.7))

    def _uncertain(self, test: _Test, share: float, lasting: bool = False) -> Lot:
        """The largest first. About this `share` of them is needed."""
        units = [
            self._unit(self._setting(path, piece) if lasting else "", path, piece)
            for path, chosen in self._chosen(test)
            for piece in reversed(chosen)
            if not (piece.family.owner and len(piece.family.members) == 1)
        ]
        units.sort(key=lambda unit: -unit.size)
        return replace(self._lot(units, share), is_lasting=lasting)

    def _setting(self, path: str, piece: Piece) -> Hashable:
        """While this stays as it is, so does the need for the piece, in all likelihood."""
        if piece.names:
            return self._mentions(path, piece)
        whole = piece.parent or piece
        return self._parsed[path].source[whole.start : whole.end], piece.size

    def _chosen(self, test: _Test) -> Iterator[tuple[str, dict[Piece, None]]]:
        for path in self._editable:
            yield path, {piece: None for piece in self._parsed[path].all if test(path, piece)}

    def _lot(self, units: list[Unit], need: float) -> Lot:
        remove = inside_files(self._files, lambda path, parts: self._parsed[path].without(parts))
        return Lot(units, remove, need)

    def _unit(self, kind: Hashable, path: str, piece: Piece) -> Unit:
        """Known by first lines, which stay as they are while the piece is hollowed out."""
        heads = []
        enclosing: Piece | None = piece
        while enclosing:
            heads.append(self._head(path, enclosing))
            enclosing = enclosing.parent
        return Unit((kind, path, piece.role, *heads), path, piece, piece.size)

    def _head(self, path: str, piece: Piece) -> bytes:
        start = self._parsed[path].source[piece.start : min(piece.end, piece.start + _HEAD_BYTES)]
        return start.partition(b"\n")[0] + b"".join(piece.names[:1])


def _is_named(piece: Piece) -> bool:
    return piece.role in (Role.DEFINITION, Role.IMPORT) and bool(piece.names)
