"""The parts of a source file that can be taken out, leaving code that still parses."""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache

from tree_sitter import Node

from git_diffbisect.ecosystems.outline import WORD
from git_diffbisect.ecosystems.symbols import DEFINITIONS
from git_diffbisect.ecosystems.syntax import Language

Span = tuple[int, int]  # of bytes


class PieceRole(Enum):
    INERT = auto()  # a comment, a docstring, an annotation or a blank line
    IMPORT = auto()
    DEFINITION = auto()
    STATEMENT = auto()
    ELEMENT = auto()  # of a literal, or a line of a long string
    ARGUMENT = auto()  # or a parameter, or a base class
    SHORTCUT = auto()  # what stands around a part that can take the place of the whole


@dataclass(eq=False)
class Siblings:
    """The pieces of one block or list. If all go, `filler` replaces them or `owner` goes too."""

    has_commas: bool = False
    filler: bytes = b""
    owner: "Removable | None" = None
    members: list["Removable"] = field(default_factory=list)


@dataclass(eq=False)
class Removable:
    start: int
    end: int
    lines: range  # from 1, as a trace has them
    role: PieceRole
    siblings: Siblings
    parent: "Removable | None"
    names: list[bytes] = field(default_factory=list)  # those that it defines or imports
    is_function: bool = False
    is_implicit: bool = False  # a function that is called without being named
    is_decorator: bool = False
    is_member: bool = False  # its name is reached through an object
    has_block: bool = False
    spans: list[Span] = field(default_factory=list)  # to cut, if not all from start to end

    @property
    def function(self) -> "Removable | None":
        """The innermost function around the piece."""
        outer = self.parent
        while outer and not outer.is_function:
            outer = outer.parent
        return outer

    @property
    def size(self) -> int:
        return sum(end - start for start, end in self.spans or [(self.start, self.end)])

    def covers(self, offset: int) -> bool:
        return any(start <= offset < end for start, end in self.spans or [(self.start, self.end)])


class Pieces:
    """All the pieces of one file."""

    def __init__(self, language: Language, source: bytes) -> None:
        self._mark = BOM_UTF8 if source.startswith(BOM_UTF8) else b""
        self.source = source = source.removeprefix(self._mark)
        self.all: list[Removable] = []
        self.uses: dict[bytes, list[int]] = {}  # where each name occurs
        self.imported: Counter[bytes] = Counter()  # how many of those are in imports
        self.defined: Counter[bytes] = Counter()  # and how many are definitions
        self.qualified: Counter[bytes] = Counter()  # and how many follow a dot
        root = language.parse(source).root_node
        captures = language.captures(language.names, root) | language.captures(
            language.pieces, root
        )
        self._kinds = {kind: {node.id for node in nodes} for kind, nodes in captures.items()}
        self.language = language
        self.has_wildcard = "wildcard" in captures  # it imports all names of some module
        pending: list[tuple[Node, Removable | None, bool]] = [(root, None, False)]
        while pending:
            pending += reversed(list(self._visit(*pending.pop())))
        self._add_blank_lines()

    def without(self, pieces: Collection[Removable]) -> bytes:
        gone = set(pieces)
        for siblings in {piece.siblings for piece in pieces}:
            if siblings.owner and gone.issuperset(siblings.members):
                gone.add(siblings.owner)
        cuts = [
            cut for siblings in {p.siblings for p in gone} for cut in self._cuts(siblings, gone)
        ]
        parts, position = [self._mark], 0
        for start, end, filler in sorted(cuts, key=lambda cut: (cut[0], -cut[1])):
            if start >= position:
                parts += [self.source[position:start], filler]
            position = max(position, end)
        return b"".join([*parts, self.source[position:]])

    def with_orphans(self, removed: Collection[Removable]) -> list[Removable]:
        """Add the imports and local variables that only these used, where those are errors."""
        gone = list(removed)
        if not self.language.rejects_unused:
            return gone
        users = {piece: places for piece in self.all if (places := self._uses_of(piece))}
        for cut in gone:
            for piece in list(users):
                users[piece] = [place for place in users[piece] if not cut.covers(place)]
                if not users[piece]:
                    del users[piece]
                    gone.append(piece)
        return gone

    def _uses_of(self, piece: Removable) -> list[int]:
        if piece.role is PieceRole.IMPORT:
            # Without an alias, the package's name is one of the words in its path.
            names = piece.names or WORD.findall(self.source[piece.start : piece.end])
        elif piece.role is PieceRole.DEFINITION and piece.function and not piece.has_block:
            names = piece.names
        else:
            return []
        return [
            place
            for name in names
            for place in self.uses.get(name, ())
            if not piece.covers(place) and (not piece.function or piece.function.covers(place))
        ]

    def _is(self, kind: str, node: Node) -> bool:
        return node.id in self._kinds.get(kind, ())

    def _visit(
        self, node: Node, around: Removable | None, in_import: bool
    ) -> Iterator[tuple[Node, Removable | None, bool]]:
        in_import = in_import or self._is("import", node)
        if self._is("identifier", node):
            self._note_name(node, around, in_import)
        for spans in self._shortcuts(node):
            self._add(node, PieceRole.SHORTCUT, Siblings(), around).spans = spans
        if self._is("string", node) and not (around and around.role is PieceRole.INERT):
            self._add_inner_lines(node, around)
        members, siblings = self._members(node, around)
        for child in node.named_children:
            piece = None
            is_optional = any(self._is(kind, child) for kind in ("branch", "clause", "decorator"))
            if self._is("inert", child) and child.id not in members:
                piece = self._add_aside(child, around)
            elif child.id in members or is_optional:
                kin = siblings if child.id in members else Siblings()
                piece = self._add(child, self._role(child, kin, in_import), kin, around)
                piece.is_decorator = self._is("decorator", child)
                if self._is("arguments", node):
                    piece.role = PieceRole.ARGUMENT
            yield child, piece or around, in_import

    def _shortcuts(self, node: Node) -> Iterator[list[Span]]:
        """What to cut so that a part stands for the whole, such as a body for its `if`."""
        children = node.named_children
        yield from (_around(node, child, child) for child in children if self._is("part", child))
        if self._is("guard", node):
            inner = [part for c in children if self._is("branch", c) for part in c.named_children]
            for block in (*children, *inner):
                if self._is("block", block) and block.named_children:
                    yield _unwrapping(node, block.named_children, self.source)

    def _members(self, node: Node, around: Removable | None) -> tuple[set[int], Siblings]:
        code = [child for child in node.named_children if not child.is_extra]
        if imported := {child.id for child in code if self._is("imported", child)}:
            return imported, Siblings(has_commas=True, owner=around)
        if self._is("list", node) or (
            self._is("arguments", node) and not self._is_import_call(node)
        ):
            return {child.id for child in code}, Siblings(has_commas=True)
        if not self._is("block", node):
            return set(), Siblings()
        if around:
            around.has_block = True
        fillers = self.language.empty_bodies if node.parent else ()
        if len(code) == 1 and code[0].text in fillers:
            return set(), Siblings()
        return {child.id for child in code}, Siblings(filler=fillers[0] if fillers else b"")

    def _is_import_call(self, arguments: Node) -> bool:
        return bool(arguments.parent and self._is("import", arguments.parent))

    def _role(self, node: Node, siblings: Siblings, in_import: bool) -> PieceRole:
        if self._is("inert", node):
            return PieceRole.INERT
        if in_import or self._is("import", node):
            return PieceRole.IMPORT
        return PieceRole.ELEMENT if siblings.has_commas else PieceRole.STATEMENT

    def _add(
        self, node: Node, role: PieceRole, siblings: Siblings, parent: Removable | None
    ) -> Removable:
        lines = range(node.start_point[0] + 1, node.end_point[0] + 2)
        end = node.end_byte
        while end > node.start_byte + 1 and self.source[end - 1] in b"\r\n":
            end -= 1  # some tokens take in their line's end, or half of it
        return self._keep(Removable(node.start_byte, end, lines, role, siblings, parent))

    def _keep(self, piece: Removable) -> Removable:
        piece.siblings.members.append(piece)
        self.all.append(piece)
        return piece

    def _add_aside(self, node: Node, parent: Removable | None) -> Removable | None:
        """A comment, or an annotation with the colon or arrow before it."""
        if self._is("annotation", node) and (marker := node.prev_sibling) and marker.prev_sibling:
            role = PieceRole.ARGUMENT if self._is("field_type", node) else PieceRole.INERT
            piece = self._add(node, role, Siblings(), parent)
            piece.spans = [(marker.prev_sibling.end_byte, piece.end)]
            return piece
        return (
            None
            if self._is("attached", node)
            else self._add(node, PieceRole.INERT, Siblings(), parent)
        )

    def _note_name(self, node: Node, around: Removable | None, in_import: bool) -> None:
        name, holder = node.text or b"", node.parent
        self.uses.setdefault(name, []).append(node.start_byte)
        self.imported[name] += in_import
        self.qualified[name] += self.source.endswith(b".", 0, node.start_byte)
        is_defined = any(self._is(kind, node) for kind in DEFINITIONS)
        if not (around and holder and is_defined):
            return
        self.defined[name] += not in_import
        if "parameter" in holder.type and around.role is not PieceRole.ARGUMENT:
            return
        if around.role is PieceRole.STATEMENT and not self._is("guard", holder):
            around.role = PieceRole.DEFINITION
        around.names.append(name)
        around.is_member |= self._is("member", node) or self._is("callable", node)
        around.is_function |= self._is("function", holder)
        around.is_implicit |= self._is("implicit", node)

    def _add_inner_lines(self, string: Node, parent: Removable | None) -> None:
        first, *rest = (string.text or b"").split(b"\n")
        offset, lines = string.start_byte + len(first) + 1, parent.lines if parent else range(0)
        for line in rest[:-1]:
            end = offset + len(line) + 1
            if line.strip():
                self._keep(Removable(offset, end, lines, PieceRole.ELEMENT, Siblings(), parent))
            offset = end

    def _add_blank_lines(self) -> None:
        offset = 0
        for number, line in enumerate(self.source.splitlines(keepends=True), 1):
            if not line.strip():
                lines = range(number, number + 1)
                self._keep(
                    Removable(offset, offset + len(line), lines, PieceRole.INERT, Siblings(), None)
                )
            offset += len(line)

    def _cuts(self, siblings: Siblings, gone: set[Removable]) -> Iterator[tuple[int, int, bytes]]:
        members = siblings.members
        last_left = max((i for i, piece in enumerate(members) if piece not in gone), default=-1)
        for number, piece in enumerate(members):
            if piece not in gone:
                continue
            if piece.spans:
                yield from ((start, end, b"") for start, end in piece.spans)
            elif siblings.filler and last_left < 0 and number == 0:
                yield piece.start, piece.end, siblings.filler
            elif not siblings.has_commas:
                yield *self._with_its_line(piece), b""
            elif number < last_left:
                yield piece.start, members[number + 1].start, b""
            else:
                rest = self.source[piece.end : piece.end + 1]
                end = piece.end + (last_left < 0 and rest == b",")
                yield members[number - 1].end if number else piece.start, end, b""

    def _with_its_line(self, piece: Removable) -> tuple[int, int]:
        """The whole lines of a piece that has them to itself."""
        source = self.source
        start = source.rfind(b"\n", 0, piece.start) + 1
        end = source.find(b"\n", piece.end - 1) + 1 or len(source)
        before, after = source[start : piece.start], source[piece.end : end]
        if after.strip():
            return piece.start, piece.end + len(after) - len(after.lstrip(b"; "))
        return (start + len(before.rstrip()), piece.end) if before.strip() else (start, end)


def _around(outer: Node, first: Node, last: Node) -> list[Span]:
    return [(outer.start_byte, first.start_byte), (last.end_byte, outer.end_byte)]


def _unwrapping(outer: Node, body: list[Node], source: bytes) -> list[Span]:
    """By whole lines where it can, so that the body's own statements can go in the same edit."""
    top, start = (source.rfind(b"\n", 0, node.start_byte) + 1 for node in (outer, body[0]))
    end, bottom = (
        source.find(b"\n", node.end_byte - 1) + 1 or len(source) for node in (body[-1], outer)
    )
    margin, indent = source[top : outer.start_byte], source[start : body[0].start_byte]
    if (margin + indent).strip() or not indent.startswith(margin):
        return _around(outer, body[0], body[-1])
    spans = [(top, start), (end, bottom)]
    for line in source[start:end].splitlines(keepends=True):
        if line.startswith(indent):
            spans.append((start + len(margin), start + len(indent)))
        start += len(line)
    return spans


@lru_cache(maxsize=2048)
def pieces_of(language: Language, source: bytes) -> Pieces:
    return Pieces(language, source)
