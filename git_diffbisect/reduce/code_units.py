"""The source pass: sort the pieces of all files by how likely the failure is to need them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from git_diffbisect.ecosystems.syntax import MAX_PARSED_BYTES, language_of
from git_diffbisect.files import Mode, Overlay
from git_diffbisect.reduce.pieces import PieceRole, Pieces, Removable, pieces_of
from git_diffbisect.reduce.units import Files, Unit, UnitGroup, inside_files
from git_diffbisect.trace import Trace

_CODE = (PieceRole.IMPORT, PieceRole.DEFINITION, PieceRole.STATEMENT)
_DETAILS = (PieceRole.ARGUMENT, PieceRole.SHORTCUT)
_HEAD_BYTES = 200
_PLAIN = "", 0  # in the key of a statement that defines nothing, whichever group it is in
_LEADING_NAME = re.compile(rb"\w+")
_Test = Callable[[str, Removable], bool]


class CodeUnits:
    """Each public method gives one group of pieces that may be removable."""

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
        self._mentions = _Mentions(self._parsed)

    def inert(self) -> UnitGroup:
        return self._likely("inert", lambda _, piece: piece.role is PieceRole.INERT, needed=0.3)

    def idle(self, trace: Trace) -> UnitGroup:
        """Statements that never ran. Their functions stay, since a name may still be looked up."""

        def is_idle(path: str, piece: Removable) -> bool:
            is_code = piece.role in _CODE and not piece.siblings.has_commas
            return is_code and path in trace.lines and trace.lines[path].isdisjoint(piece.lines)

        return self._likely("idle", is_idle, needed=0.5)

    def unmentioned(self) -> UnitGroup:
        """Definitions and imports that nothing else mentions."""

        def is_unmentioned(path: str, piece: Removable) -> bool:
            return _is_named(piece) and not piece.is_implicit and not self._mentions(path, piece)

        return self._likely("unmentioned", is_unmentioned, needed=0.7)

    def empty_blocks(self) -> UnitGroup:
        """Conditions, loops and handlers with no statement left in them."""
        return self._empty(lambda piece: piece.has_block and piece.role is PieceRole.STATEMENT, 1)

    def empty_functions(self) -> UnitGroup:
        return self._empty(lambda piece: piece.is_function, 3)

    def _empty(self, is_kind: Callable[[Removable], bool], needed: float) -> UnitGroup:
        holders = {
            piece.parent
            for path in self._editable
            for piece in self._parsed[path].all
            if piece.role in _CODE and not piece.is_decorator
        }
        return self._likely("empty", lambda _, p: is_kind(p) and p not in holders, needed)

    def top_level(self) -> UnitGroup:
        """Statements outside functions. They run whether or not the failure has a use for them."""

        def is_top_level(path: str, piece: Removable) -> bool:
            is_code = piece.role in _CODE and not piece.siblings.has_commas
            return is_code and not piece.function and not _is_named(piece)

        return self._likely("", is_top_level, needed=4)

    def statements(self) -> UnitGroup:
        """Every statement but those that define a name which is still in use."""

        def is_statement(path: str, piece: Removable) -> bool:
            return piece.role not in _DETAILS and not self._is_declaration(path, piece)

        return self._uncertain(is_statement, share=0.4)

    def details(self) -> UnitGroup:
        """Guards, operands, arguments and parameters."""
        return self._uncertain(lambda _, piece: piece.role in _DETAILS, share=0.5, lasting=True)

    def parameters_with_arguments(self) -> UnitGroup:
        """A parameter and the arguments of its name, which can only go together."""
        named = defaultdict(list)
        for path, chosen in self._chosen(lambda _, piece: piece.role is PieceRole.ARGUMENT):
            for piece in chosen:
                if name := _LEADING_NAME.match(self._head(path, piece)):
                    named[name[0]].append(self._unit("", path, piece))
        groups = [
            Unit(("parameter", name, self._mentions.anywhere[name]), "", group)
            for name, group in named.items()
            if len(group) > 1 and any(unit.part.names for unit in group)
        ]

        def remove(chosen: Sequence[Unit]) -> Overlay:
            return self._remove([unit for group in chosen for unit in group.part])

        return UnitGroup(groups, remove, 0.7, is_lasting=True)

    def declarations(self) -> UnitGroup:
        """Definitions and imports that something mentions."""
        return self._uncertain(self._is_declaration, share=0.8, lasting=True)

    def _without(self, path: str, removed: Collection[Removable]) -> bytes:
        pieces = self._parsed[path]
        return pieces.without(pieces.with_orphans(removed))

    def _is_declaration(self, path: str, piece: Removable) -> bool:
        return _is_named(piece) and bool(self._mentions(path, piece))

    def _likely(self, kind: str, test: _Test, needed: float) -> UnitGroup:
        """The outermost pieces that pass the test. `needed` guesses how many must stay."""
        units = [
            self._unit((kind, self._mentions(path, piece)), path, piece)
            for path, chosen in self._chosen(test)
            # Last first: what stands below tends to use what stands above.
            for piece in reversed(chosen)
            if piece.parent not in chosen
        ]
        return UnitGroup(units, self._remove, min(needed / max(len(units), 1), 0.7))

    def _uncertain(self, test: _Test, share: float, lasting: bool = False) -> UnitGroup:
        """The pieces that pass the test, largest first. About this `share` must stay."""
        units = [
            self._unit(self._reason_needed(path, piece) if lasting else _PLAIN, path, piece)
            for path, chosen in self._chosen(test)
            for piece in reversed(chosen)
            if not (piece.siblings.owner and len(piece.siblings.members) == 1)
        ]
        units.sort(key=lambda unit: -unit.size)
        return UnitGroup(units, self._remove, share, lasting)

    def _reason_needed(self, path: str, piece: Removable) -> Hashable:
        """A piece that was needed is not tried again while this value stays the same."""
        if piece.names:
            return self._mentions(path, piece)
        whole = piece.parent or piece
        return self._parsed[path].source[whole.start : whole.end], piece.size

    def _chosen(self, test: _Test) -> Iterator[tuple[str, dict[Removable, None]]]:
        for path in self._editable:
            yield path, {piece: None for piece in self._parsed[path].all if test(path, piece)}

    def _unit(self, kind: Hashable, path: str, piece: Removable) -> Unit:
        """Its key is its first line and its parents', which last while their bodies shrink."""
        heads = []
        enclosing: Removable | None = piece
        while enclosing:
            heads.append(self._head(path, enclosing))
            enclosing = enclosing.parent
        return Unit((kind, path, piece.role, *heads), path, piece, piece.size)

    def _head(self, path: str, piece: Removable) -> bytes:
        start = self._parsed[path].source[piece.start : min(piece.end, piece.start + _HEAD_BYTES)]
        return start.partition(b"\n")[0] + b"".join(piece.names[:1])


def _is_named(piece: Removable) -> bool:
    return piece.role in (PieceRole.DEFINITION, PieceRole.IMPORT) and bool(piece.names)


class _Mentions:
    """Counts the uses, outside a piece, of the names that it defines or imports.

    It goes by names alone. It only decides what is tried first, so a wrong count just costs runs.
    """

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

    def __call__(self, path: str, piece: Removable) -> int:
        names = piece.names[-1:] if piece.role is PieceRole.IMPORT and piece.parent else piece.names
        return sum(max(self._of(name, path, piece), 0) for name in names)

    def _of(self, name: bytes, path: str, piece: Removable) -> int:
        pieces = self._parsed[path]
        places = pieces.uses[name]
        from_afar = self._reaching[name] - self._outward[path][name]
        if piece.role is PieceRole.IMPORT:
            is_passed_on = PurePosixPath(path).stem in pieces.language.reexporting_modules
            return len(places) - pieces.imported[name] + (from_afar if is_passed_on else 0)
        within = sum(piece.start <= place < piece.end for place in places)
        if not piece.is_member and (function := piece.function):
            return sum(function.start <= place < function.end for place in places) - within
        own_uses = within - piece.names.count(name)
        if piece.is_member or not pieces.language.imports_names:
            return self.anywhere[name] - own_uses
        return len(places) - pieces.defined[name] - own_uses + from_afar
