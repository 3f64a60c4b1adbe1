"""Walk base's and full's trees together, and gather the splices that bring base's logic back.

Splices are as small as they can be, so that full's layout stays. But all those of one statement,
clause or entry make one piece, so no candidate holds half of base's statement.
"""

import re
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile

from tree_sitter import Node

from git_diffbisect.diff.pieces import Piece, Splice
from git_diffbisect.ecosystems.outline import lines_of
from git_diffbisect.edits.document import Document
from git_diffbisect.edits.members import Member
from git_diffbisect.edits.pair import Pair
from git_diffbisect.edits.renames import Renames
from git_diffbisect.edits.siblings import Gap, lined_up

_WORDS = re.compile(rb"\w\w")  # the ends of two, which would merge
_REST_OF_LINE = re.compile(rb"[ \t]*;?(?:[ \t]*(?:#|//)[^\r\n]*)?(?=[ \t]*\r?\n)|[ \t]*;|")


@dataclass
class Found:
    own: list[Splice] = field(default_factory=list)  # for the statement around to make a piece of
    pieces: list[Piece] = field(default_factory=list)

    def add(self, other: "Found") -> None:
        self.own += other.own
        self.pieces += other.pieces


@dataclass(frozen=True)
class Reverting:
    """Members are looked up by their document and the id of their node."""

    members: Mapping[tuple[Document, int], Member]
    partners: Mapping[Member, Member]  # both ways
    renames: Renames
    transferred: Container[Member]

    def of_file(self, old: Document | None, new: Document) -> list[Piece]:
        """`old` is where the statements between its definitions came from."""
        if old and (found := self._children(Pair(old, new, self.renames), old.root, new.root)):
            return found.pieces
        return self._moved_into(new, new.root, self.renames)

    def _partner(self, document: Document, node: Node) -> Member | None:
        member = self.members.get((document, node.id))
        return member and self.partners.get(member)

    def _is_definition(self, document: Document, node: Node) -> bool:
        member = self.members.get((document, node.id))
        return bool(member and not member.is_local)

    def _is_transferred(self, document: Document, node: Node) -> bool:
        return self.members.get((document, node.id)) in self.transferred

    def _has_only_moved(self, document: Document, node: Node) -> bool:
        return bool(self._paired_in(document, node)) and not self._is_transferred(document, node)

    def _paired_in(self, document: Document, node: Node) -> list[Node]:
        """The outermost members at or below this node that have a partner."""
        if self._partner(document, node):
            return [node]
        children = () if node.id in document.functions else node.named_children
        return [member for child in children for member in self._paired_in(document, child)]

    def _moved_into(self, document: Document, node: Node, renames: Renames) -> list[Piece]:
        pieces = []
        for member in self._paired_in(document, node):
            old = self._partner(document, member)
            assert old
            new = self.members[document, member.id]
            pieces += self._member(Pair(old.document, document, renames), old, new)
        return pieces

    def _member(self, pair: Pair, old: Member, new: Member) -> list[Piece]:
        """Where a function became a method, or the like, full's header stays as it is."""
        if old.function and new.function and old.function.type != new.function.type:
            before, after = (f.child_by_field_name("body") for f in (old.function, new.function))
            if before and after and before.type == after.type:
                return self._statement(pair.entering(old.function, new.function), before, after)
        return self._statement(pair, old.node, new.node)

    def _statement(self, pair: Pair, old: Node, new: Node) -> list[Piece]:
        found = self._node(pair, old, new) or _replaced(pair, old, new)
        return [_piece(pair, found.own, old), *found.pieces] if found.own else found.pieces

    def _node(self, pair: Pair, old: Node, new: Node) -> Found | None:
        """None if the node cannot be replaced by itself, as an indented block cannot."""
        if pair.agree(old, new):
            return Found()
        if old.id in pair.old.functions:
            pair = pair.entering(old, new)
            if pair.agree(old, new):
                return Found()
        if old.type != new.type and (inner := pair.new.unwrapped(new)):
            return self._node(pair, old, inner)
        if (
            old.type != new.type
            and old.id in pair.old.blocks
            and (inner := pair.old.unwrapped(old))
        ):
            return self._node(pair, inner, new)
        found = self._children(pair, old, new) if old.type == new.type else None
        is_indented = pair.new.outline.language.indented_block in (old.type, new.type)
        return found or (None if is_indented else _replaced(pair, old, new))

    def _children(self, pair: Pair, old: Node, new: Node) -> Found | None:
        olds, news = pair.old.children(old), pair.new.children(new)
        if not (olds and news):
            return None
        is_block, heads = new.id in pair.new.blocks, list[tuple[Node, Node]]()
        has_commas = not is_block and any(c.type == "," for c in (*old.children, *new.children))
        if has_commas or new.id in pair.new.lists:
            if [c.type for c in olds if not c.is_named] != [c.type for c in news if not c.is_named]:
                return None
            (old_head, olds), (new_head, news) = _head_and_entries(olds), _head_and_entries(news)
            if len(old_head) != len(new_head):
                return None
            heads = list(zip(old_head, new_head, strict=True))
        on_own_lines = [pair.new.starts_line(child) for child in news if child.is_named]
        is_list = new.id in pair.new.lists and all(on_own_lines)
        is_sequence = is_list or (is_block and any(on_own_lines[:1]))
        pairs, gaps = list(zip(olds, news, strict=False)), list[Gap]()
        if is_sequence or [c.is_named for c in olds] != [c.is_named for c in news]:
            pairs, gaps = self._lined_up(pair, olds, news)
        found = Found()
        for before, after in heads + pairs:
            if self._partner(pair.new, after):
                found.pieces += self._moved_into(pair.new, after, pair.renames)
            elif is_sequence or is_block:
                found.pieces += self._statement(pair, before, after)
            elif _is_bracketed(before) and not _is_bracketed(after):  # an operator may need them
                found.add(_replaced(pair, before, after))
            elif inner := self._node(pair, before, after):
                found.add(inner)
            else:
                return None
        if not gaps:
            return found
        comma = b"," * (has_commas or new.id in pair.new.lists)
        if not (is_sequence or comma) and (is_block or not _are_clauses(pair, gaps)):
            return None
        return self._fill(_Row(pair, old, new, news, comma), gaps, found, is_sequence)

    def _lined_up(
        self, pair: Pair, olds: list[Node], news: list[Node]
    ) -> tuple[list[tuple[Node, Node]], list[Gap]]:
        def old_key(node: Node) -> Hashable:
            return self._partner(pair.old, node) or pair.old_shape(node)

        def new_key(node: Node) -> Hashable:
            is_paired = self._partner(pair.new, node)
            return self.members[pair.new, node.id] if is_paired else pair.new.shape(node)

        def likeness(old: Node, new: Node) -> float:
            is_paired = self._partner(pair.old, old) or self._partner(pair.new, new)
            return 0.0 if is_paired else pair.likeness(old, new)

        return lined_up(olds, news, ([*map(old_key, olds)], [*map(new_key, news)]), likeness)

    def _fill(self, row: "_Row", gaps: list[Gap], found: Found, is_sequence: bool) -> Found | None:
        """Take out the children that only full has, and put back those that only base has."""
        pair = row.pair
        for node in (node for gap in gaps for node in gap.new):
            found.pieces += self._moved_into(pair.new, node, pair.renames)
        gaps = [
            Gap(
                [node for node in gap.old if not self._has_only_moved(pair.old, node)],
                [node for node in gap.new if not self._has_only_moved(pair.new, node)],
                gap.after,
            )
            for gap in gaps
        ]
        row.removed = {node.id for gap in gaps for node in gap.new}
        if len(row.removed) == len(row.children):
            if not (is_sequence and gaps[0].old and row.children):
                return None
            return Found(pieces=[_piece(pair, [row.replacing_all(gaps[0].old)])])
        if not all(node.is_named for gap in gaps for node in (*gap.old, *gap.new)):
            return None
        for group in self._groups(pair, gaps, is_top=row.new == pair.new.root):
            splices = [splice for gap in group for splice in row.splices(gap)]
            if is_sequence:
                sides = ((pair.old, group[0].old), (pair.new, group[0].new))
                is_move = any(self._is_transferred(side, n) for side, some in sides for n in some)
                found.pieces.append(replace(_piece(pair, splices), is_move=is_move))
            else:
                found.own += splices
        return found

    def _groups(self, pair: Pair, gaps: list[Gap], is_top: bool) -> list[list[Gap]]:
        """A rewritten stretch goes back as a whole, and so does a statement that changed places.

        At the top of a file, such a statement has only moved, as a definition may.
        """
        groups: list[list[Gap]] = []
        for gap in gaps:
            olds = [node for node in gap.old if not self._is_definition(pair.old, node)]
            news = [node for node in gap.new if not self._is_definition(pair.new, node)]
            if not (olds and news):
                olds = news = []
            for node in gap.old:
                if node not in olds:
                    groups.append([Gap([node], [], gap.after)])
                elif node == olds[0]:
                    groups.append([Gap(olds, news, gap.after)])
            groups += ([Gap([], [node], gap.after)] for node in gap.new if node not in news)
        by_shape: dict[Hashable, list[Gap]] = {}
        for group in list(groups):
            shapes = [*map(pair.old_shape, group[0].old), *map(pair.new.shape, group[0].new)]
            others = by_shape.setdefault(tuple(shapes), group)
            if len(others) == 1 and bool(others[0].old) != bool(group[0].old):
                others += group
                groups.remove(group)
        return [group for group in groups if len(group) == 1 or not is_top]


@dataclass
class _Row:
    """The children of a node of full, among which some are taken out and others put back.

    Each takes the separator before it along. Those before the first that stays take the one after.
    """

    pair: Pair
    old: Node
    new: Node
    children: list[Node]
    comma: bytes
    removed: set[int] = field(default_factory=set)

    def splices(self, gap: Gap) -> list[Splice]:
        leading = list(takewhile(lambda node: node.id in self.removed, self.children))
        splices = []
        if gap.old:
            at = self._end(gap.after) if gap.after else self.children[0].start_byte
            parts = ((self._separator(node), self._text(node)) for node in gap.old)
            text = b"".join(space + code if gap.after else code + space for space, code in parts)
            splices.append(Splice(at, at, gap.old[0].start_byte, text, _lines(gap.old)))
        for node in gap.new:
            place = self.children.index(node)
            if node in leading:
                start, stop = node.start_byte, self.children[place + 1].start_byte
                later = self._remarks(self._end(node), stop)
                stop = later[0].start_byte if later else stop
            else:
                start, stop = self._end(self.children[place - 1]), self._end(node)
                # A comment above it goes too, unless base has that comment as well.
                above = self._remarks(start, node.start_byte)
                old = [each for each in above if self.pair.new.text(each) in self.pair.old.source]
                start = self.pair.new.end(old[-1]) if old else start
            splices.append(Splice(start, stop, 0, b""))
        return splices

    def replacing_all(self, olds: Sequence[Node]) -> Splice:
        text = self._separator(olds[0]).join(map(self._text, olds))
        start, stop = self.children[0].start_byte, self.pair.new.end(self.children[-1])
        return Splice(start, stop, 0, text, _lines(olds))

    def _remarks(self, start: int, stop: int) -> list[Node]:
        """The comments between two statements. A list's comma would have to go around them."""
        remarks = () if self.comma else self.new.children
        return [each for each in remarks if each.is_extra and start <= each.start_byte < stop]

    def _text(self, node: Node) -> bytes:
        return self.pair.written(node, *self._anchors(node))

    def _anchors(self, node: Node) -> tuple[Node, Node]:
        """A node of each side, whose lines have the same depth."""
        sibling = next((child for child in self.children if child.is_named), self.new)
        is_in_row = self.new.id in self.pair.new.blocks or self.comma
        return (
            (node, sibling)
            if is_in_row and self.pair.new.starts_line(sibling)
            else (self.old, self.new)
        )

    def _separator(self, node: Node) -> bytes:
        pair, anchors = self.pair, self._anchors(node)
        if anchors[0] != node and (self.comma or not pair.old.starts_line(node)):
            return self.comma + b" "
        indent = pair.indent(pair.old.indent(node.start_byte), *anchors)
        return self.comma + pair.new.line_end + indent

    def _end(self, node: Node) -> int:
        """A statement ends after its semicolon, and after a comment on its line."""
        end = self.pair.new.end(node)
        rest = None if self.comma else _REST_OF_LINE.match(self.pair.new.source, end)
        return rest.end() if rest and self.new.id in self.pair.new.blocks else end


def _head_and_entries(children: list[Node]) -> tuple[list[Node], list[Node]]:
    """In `from a import b, c`, what stands before the last keyword is no entry of the list."""
    last = max((n for n, child in enumerate(children) if child.is_named), default=0)
    start = max((n for n, child in enumerate(children[:last]) if not child.is_named), default=0)
    head, entries = children[:start], children[start:]
    return [node for node in head if node.is_named], [node for node in entries if node.is_named]


def _are_clauses(pair: Pair, gaps: list[Gap]) -> bool:
    """Whether each child can come or go with no change to those around it."""
    sides = ((pair.old, gap.old) for gap in gaps), ((pair.new, gap.new) for gap in gaps)
    return all(
        document.starts_line(node) or "clause" in node.type
        for document, nodes in chain(*sides)
        for node in nodes
    )


def _is_bracketed(node: Node) -> bool:
    return node.type.startswith("parenthesized") and node.named_child_count == 1


def _replaced(pair: Pair, old: Node, new: Node) -> Found:
    start, stop, text = new.start_byte, pair.new.end(new), pair.written(old, old, new)
    if _WORDS.fullmatch(pair.new.source[start - 1 : start] + text[:1]):
        text = b" " + text
    if _WORDS.fullmatch(text[-1:] + pair.new.source[stop : stop + 1]):
        text += b" "
    return Found([Splice(start, stop, 0, text, lines_of(old))])


def _lines(nodes: Sequence[Node]) -> range:
    return range(lines_of(nodes[0]).start, lines_of(nodes[-1]).stop)


def _piece(pair: Pair, splices: Sequence[Splice], statement: Node | None = None) -> Piece:
    """Splices that only take text out have the first line of their statement as their source."""
    lines = [line for splice in splices for line in splice.source]
    lines = lines or ([statement.start_point[0]] if statement else [])
    source = range(min(lines), max(lines) + 1) if lines else range(0)
    return Piece(tuple(sorted(splices)), pair.old.file, source)
