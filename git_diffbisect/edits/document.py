"""One side of a changed file, as tokens from which layout, comments and quoting are gone."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import pairwise

from tree_sitter import Node

from git_diffbisect.diff import FileChange
from git_diffbisect.ecosystems.outline import Outline
from git_diffbisect.ecosystems.symbols import symbols_of

Tokens = tuple[bytes, ...]

_QUOTE = re.compile(rb"""\\?["']""")
_ACCESSORS = {b".", b"->", b"::", b"?."}
_LAYOUT = {",", "line_continuation", "empty_statement"}
_LAYOUT_OF_SEQUENCES = {*_LAYOUT, ";"}
_GROUPING = {"(", ")"}  # the tree keeps what they group


class Name(bytes):
    """A word that may be a variable's name."""

    scope = 0


class Local(Name):
    """`scope` is the id of the function that declares it."""


class Document:
    def __init__(self, file: FileChange, outline: Outline) -> None:
        self.file, self.outline = file, outline
        self.source, self.root = outline.source, outline.root
        self.symbols = symbols_of(outline).definitions
        pieces = outline.language.captures(outline.language.pieces, outline.root)
        self.blocks = {node.id for node in pieces.get("block", ())}
        self.lists = {node.id for node in pieces.get("list", ())}
        self.functions = {node.id for node in outline.nodes("function")}
        self._inert = {node.id for node in outline.nodes("inert")}
        self._labels = {node.id for node in outline.nodes("label")}
        self._tokens: dict[int, Tokens] = {}

    def text(self, node: Node) -> bytes:
        return self.source[node.start_byte : node.end_byte]

    def end(self, node: Node) -> int:
        """Some grammars end a node after its line break."""
        return node.start_byte + len(self.text(node).rstrip())

    def children(self, node: Node) -> list[Node]:
        """Those that can change behaviour. A string that holds no code has none."""
        children, kind = node.children, node.type
        if "string" in kind and not any(child.child_count for child in children):
            return []
        kept: list[Node] = []
        layout = (
            _LAYOUT_OF_SEQUENCES if node.id in self.blocks or kind == "object_type" else _LAYOUT
        )
        for child in children:
            if child.id in self._inert:
                del kept[len(kept) - self._is_annotation(child) :]
            elif child.type not in layout:
                kept.append(child)
        while kept and kept[-1].type == ";":
            kept.pop()
        return kept

    def unwrapped(self, node: Node) -> Node | None:
        """What stands alone between brackets or braces, which a formatter may add or drop."""
        inner = self.children(node) if node.child_count >= 3 else []
        if [child.type for child in inner[::2]] not in (["(", ")"], ["{", "}"]) or len(inner) > 3:
            return None
        is_body = node.id in self.blocks and inner[1].type != "expression_statement"
        if node.id in self.blocks and not is_body:  # `() => { x }` does not return x
            is_body = bool(node.parent and node.parent.id not in self.functions)
        return inner[1] if is_body or node.type.startswith("parenthesized") else None

    def _is_annotation(self, node: Node) -> bool:
        """It goes with the token before it."""
        before = not node.is_extra and node.prev_sibling
        return bool(before and before.type in (":", "->") and node.type != "expression_statement")

    def tokens(self, node: Node) -> Tokens:
        if node.id not in self._tokens:
            found: list[bytes] = []
            # A node keeps the children that it was asked for, so a copy of it is walked.
            self._gather(node.walk().node or node, self._scope_around(node), found, None)
            self._tokens[node.id] = tuple(found)
        return self._tokens[node.id]

    def shape(self, node: Node) -> Tokens:
        """Its tokens with the names of local variables left blank."""
        return tuple(b"" if isinstance(t, Local) else t for t in self.tokens(node))

    def leaves(self, node: Node) -> list[tuple[Node, bytes]]:
        """Each with its token."""
        tokens: list[bytes] = []
        leaves: dict[int, Node] = {}
        self._gather(node, self._scope_around(node), tokens, leaves)
        return [(leaf, tokens[place]) for place, leaf in leaves.items()]

    def indent(self, position: int) -> bytes:
        """Of the line that holds this byte."""
        line = self.source[self.source.rfind(b"\n", 0, position) + 1 : position + 1]
        return line[: len(line) - len(line.lstrip(b" \t"))]

    def starts_line(self, node: Node) -> bool:
        start = node.start_byte
        before = self.source[self.source.rfind(b"\n", 0, start) + 1 : start]
        return not before.removeprefix(b"\xef\xbb\xbf").strip()

    @cached_property
    def line_end(self) -> bytes:
        return b"\r\n" if 2 * self.source.count(b"\r\n") > self.source.count(b"\n") else b"\n"

    @cached_property
    def indent_step(self) -> bytes:
        """The commonest amount by which a line is indented further than the one above."""
        indents = re.findall(rb"(?m)^([ \t]*)[^\s*]", self.source)
        steps = Counter(b[len(a) :] for a, b in pairwise(indents) if a != b and b.startswith(a))
        return max(steps, key=steps.__getitem__, default=b"")

    def ancestors(self, node: Node) -> Iterator[Node]:
        """Outermost first, without the node itself."""
        around: Node | None = self.root
        while around and around != node:
            yield around
            around = around.child_with_descendant(node)

    @cached_property
    def shared_names(self) -> set[bytes]:
        """Those that it defines outside functions."""
        return {symbol.name for symbol in self.symbols if not symbol.function}

    @cached_property
    def _locals(self) -> dict[int, dict[bytes, Local]]:
        """For each function, the variables that it declares."""
        names = [(symbol.function, symbol.name) for symbol in self.symbols if symbol.function]
        for node in self.outline.nodes("local"):
            around = [each.id for each in self.ancestors(node) if each.id in self.functions]
            names += ((function, self.text(node)) for function in around[-1:])
        declared = defaultdict[int, dict[bytes, Local]](dict)
        for function, name in names:
            local = declared[function][name] = Local(name)
            local.scope = function
        return declared

    def _scope_around(self, node: Node) -> dict[bytes, Local]:
        scope: dict[bytes, Local] = {}
        for around in self.ancestors(node):
            scope |= self._locals.get(around.id, {})
        return scope

    def _gather(
        self,
        node: Node,
        scope: dict[bytes, Local],
        found: list[bytes],
        leaves: dict[int, Node] | None,
    ) -> None:
        children = self.children(node) if node.child_count else []
        if not children and (not node.child_count or "string" in node.type):
            if leaves is not None:
                leaves[len(found)] = node
            found.append(self._token(node, scope, found))
            return
        outer, own_name = scope, None
        if node.id in self.functions:
            scope = scope | self._locals.get(node.id, {})
            own_name = node.child_by_field_name("name")  # a local variable may have it too
        if len(children) == 3 and node.id in self.blocks and self.unwrapped(node):
            children = children[1:2]
        children = [child for child in children if child.type not in _GROUPING]
        is_group = len(children) > 1
        found += [b"("] * is_group
        for child in children:
            self._gather(child, outer if child == own_name else scope, found, leaves)
        found += [b")"] * is_group

    def _token(self, leaf: Node, scope: dict[bytes, Local], before: list[bytes]) -> bytes:
        text, kind = self.source[leaf.start_byte : leaf.end_byte], leaf.type
        if kind not in self._variable_types:
            return _plain_token(text, kind, leaf.is_named)
        is_member = leaf.id in self._labels or (before and before[-1] in _ACCESSORS)
        return text if is_member else scope.get(text) or _name(text)

    @cached_property
    def _variable_types(self) -> set[str]:
        return {s.node.type for s in self.symbols if s.kinds.isdisjoint(("member", "imported"))}


_name = cache(Name)


@lru_cache(maxsize=2**14)
def _plain_token(text: bytes, kind: str, is_named: bool) -> bytes:
    if text[:1].isdigit() and "string" not in kind:
        return text.lower()
    if is_named:
        return _QUOTE.sub(b'"', text.replace(b"\r\n", b"\n"))
    return text.replace(b" ", b"")  # as in `#  include`
