"""The source pass: sort the pieces of all files by how likely the failure is to need them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence

from git_diffbisect.ecosystems.syntax import MAX_PARSED_BYTES, language_of
from git_diffbisect.files import Mode, Overlay
from git_diffbisect.reduce.mentions import Mentions
from git_diffbisect.reduce.pieces import Piece, Pieces, Role, pieces_of
from git_diffbisect.reduce.units import Files, Lot, Unit, inside_files
from git_diffbisect.trace import Trace

_CODE = (Role.IMPORT, Role.DEFINITION, Role.STATEMENT)
_DETAILS = (Role.ARGUMENT, Role.SHORTCUT)
_HEAD_BYTES = 200
_PLAIN = "", 0  # in the key of a statement that defines nothing, whichever lot it is in
_LEADING_NAME = re.compile(rb"\w+")
_Test = Callable[[str, Piece], bool]


class Code:
    def __init__(self, files: Files, editable: Collection[str]) -> None:
        self._remove = inside_files(files, self._without)
        self._parsed: dict[str, Pieces] = {
            path: pieces_of(language, file.data)
            for path, file in sorted(files.items())
            if (language := language_of(path))
            and file.mode is not Mode.SYMLINK
            and len(file.data) <= MAX_PARSED_BYTES
        }
        self._editable = [path for path in self._parsed if path in editable]
        self._mentions = Mentions(self._parsed)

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
            return _is_named(piece) and not piece.is_implicit and not self._mentions(path, piece)

        return self._likely("unnamed", is_unnamed, needed=0.7)

    def hollow_blocks(self) -> Lot:
        """Conditions, loops and handlers with no statement left in them."""
        return self._hollow(lambda piece: piece.has_block and piece.role is Role.STATEMENT, 1)

    def hollow_functions(self) -> Lot:
        return self._hollow(lambda piece: piece.is_function, 3)

    def _hollow(self, is_kind: Callable[[Piece], bool], needed: float) -> Lot:
        holders = {
            piece.parent
            for path in self._editable
            for piece in self._parsed[path].all
            if piece.role in _CODE and not piece.is_decorator
        }
        return self._likely("hollow", lambda _, p: is_kind(p) and p not in holders, needed)

    def wiring(self) -> Lot:
        """Statements outside functions. They run whether or not the failure has a use for them."""

        def is_wiring(path: str, piece: Piece) -> bool:
            is_code = piece.role in _CODE and not piece.family.has_commas
            return is_code and not piece.function and not _is_named(piece)

        return self._likely("", is_wiring, needed=4)

    def statements(self) -> Lot:
        """All that may well matter. What defines a name goes after what is using it."""

        def is_statement(path: str, piece: Piece) -> bool:
            return piece.role not in _DETAILS and not self._is_declaration(path, piece)

        return self._uncertain(is_statement, share=0.4)

    def details(self) -> Lot:
        """Guards, operands, arguments and parameters."""
        return self._uncertain(lambda _, piece: piece.role in _DETAILS, share=0.5, lasting=True)

    def handovers(self) -> Lot:
        """A parameter and the arguments of its name, which can only go together."""
        named = defaultdict(list)
        for path, chosen in self._chosen(lambda _, piece: piece.role is Role.ARGUMENT):
            for piece in chosen:
                if name := _LEADING_NAME.match(self._head(path, piece)):
                    named[name[0]].append(self._unit("", path, piece))
        groups = [
            Unit(("handover", name, self._mentions.anywhere[name]), "", group)
            for name, group in named.items()
            if len(group) > 1 and any(unit.part.names for unit in group)
        ]

        def remove(chosen: Sequence[Unit]) -> Overlay:
            return self._remove([unit for group in chosen for unit in group.part])

        return Lot(groups, remove, 0.7, is_lasting=True)

    def declarations(self) -> Lot:
        """Definitions and imports that something mentions."""
        return self._uncertain(self._is_declaration, share=0.8, lasting=True)

    def _without(self, path: str, removed: Collection[Piece]) -> bytes:
        pieces = self._parsed[path]
        return pieces.without(pieces.with_orphans(removed))

    def _is_declaration(self, path: str, piece: Piece) -> bool:
        return _is_named(piece) and bool(self._mentions(path, piece))

    def _likely(self, kind: str, test: _Test, needed: float) -> Lot:
        """The outermost of these pieces, of which about `needed` are needed."""
        units = [
            self._unit((kind, self._mentions(path, piece)), path, piece)
            for path, chosen in self._chosen(test)
            # Last first: what stands below tends to use what stands above.
            for piece in reversed(chosen)
            if piece.parent not in chosen
        ]
        return Lot(units, self._remove, min(needed / max(len(units), 1), 0.7))

    def _uncertain(self, test: _Test, share: float, lasting: bool = False) -> Lot:
        """The largest first. About this `share` of them is needed."""
        units = [
            self._unit(self._setting(path, piece) if lasting else _PLAIN, path, piece)
            for path, chosen in self._chosen(test)
            for piece in reversed(chosen)
            if not (piece.family.owner and len(piece.family.members) == 1)
        ]
        units.sort(key=lambda unit: -unit.size)
        return Lot(units, self._remove, share, lasting)

    def _setting(self, path: str, piece: Piece) -> Hashable:
        """While this stays as it is, so does the need for the piece, in all likelihood."""
        if piece.names:
            return self._mentions(path, piece)
        whole = piece.parent or piece
        return self._parsed[path].source[whole.start : whole.end], piece.size

    def _chosen(self, test: _Test) -> Iterator[tuple[str, dict[Piece, None]]]:
        for path in self._editable:
            yield path, {piece: None for piece in self._parsed[path].all if test(path, piece)}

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
