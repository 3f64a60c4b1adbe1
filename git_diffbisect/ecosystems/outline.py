"""One source file, seen line by line. Lines count from 0.

It reads these captures of a language's `names` query, and symbols.py reads the others:
  @function  a scope for local names      @class     a named block with members
  @import    a whole import statement     @wildcard  the part of one that takes all names
  @try       a construct in which an import may fail without harm
  @inert     text that cannot change behaviour
  @attached  inert text that cannot be deleted by itself
  @lazy_annotations  a statement that keeps the file's annotations from being evaluated
  @label     a word that looks like a variable, but is none
  @local     a word that is a local variable, though no definition of it may be known
"""

import io
import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate

from tree_sitter import Node

from git_diffbisect.ecosystems.syntax import Import, Language, blanked

WORD = re.compile(rb"[A-Za-z_$][\w$]*")
_QUALIFIER = re.compile(rb"[.:]")
_STATEMENT = re.compile(r"(statement|declaration|definition|_clause|_item|decorator)$")


@dataclass(frozen=True, eq=False)
class Block:
    """A function or a class."""

    name: bytes  # empty if it has none
    path: tuple[bytes, ...]  # the names of the blocks around it, then its own
    lines: range
    body: range  # the lines that run only when it is called
    is_function: bool
    called_as: bytes  # its name, or that of its class if it is a constructor


class Outline:
    def __init__(self, language: Language, source: bytes) -> None:
        self.language = language
        self.source = source
        self.root = language.parse(language.plain(source)).root_node
        self.captures = language.captures(language.names, self.root)
        self._offsets = list(accumulate(map(len, io.BytesIO(source + b"\n")), initial=0))

    @cached_property
    def blocks(self) -> list[Block]:
        """Outer ones before inner ones."""
        functions = self.nodes("function")
        is_function = {node.id for node in functions}
        blocks = []
        around: list[tuple[Node, Block]] = []
        for node in sorted(functions + self.nodes("class"), key=outermost_first):
            while around and around[-1][0].end_byte <= node.start_byte:
                around.pop()
            name = name_of(node)
            lines = lines_of(node)
            body = node.child_by_field_name("body") or node
            path = (*(around[-1][1].path if around else ()), name)
            block = Block(
                name,
                path=path,
                lines=lines,
                body=range(max(body.start_point[0], lines.start + (len(lines) > 1)), lines.stop),
                is_function=node.id in is_function,
                called_as=path[-2:][0] if name == self.language.constructor else name,
            )
            blocks.append(block)
            around.append((node, block))
        return blocks

    def function_at(self, line: int) -> Block | None:
        return self._functions_by_line[min(line, len(self._offsets) - 1)]

    def block_at(self, line: int) -> Block | None:
        return self._blocks_by_line[min(line, len(self._offsets) - 1)]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._offsets, offset) - 1

    def is_inert(self, offset: int) -> bool:
        line = self.line_of(offset)
        return self.code[line][offset - self._offsets[line]] != self.source[offset]

    @cached_property
    def words(self) -> frozenset[bytes]:
        return frozenset(WORD.findall(b"\n".join(self.code)))

    def required_imports(self, path: str) -> Iterator[Import]:
        """The imports that must succeed, if this is the file at `path`."""
        resolve = self.language.resolve_import
        tries = [range(node.start_byte, node.end_byte) for node in self.nodes("try")]
        for node in sorted(self.nodes("import"), key=outermost_first):
            if resolve and not any(node.start_byte in span for span in tries):
                yield from resolve(node, posixpath.dirname(path))

    @property
    def wildcard_lines(self) -> frozenset[int]:
        """Those that import all the names of a module."""
        return frozenset(node.start_point[0] for node in self.nodes("wildcard"))

    @property
    def has_lazy_annotations(self) -> bool:
        return bool(self.nodes("lazy_annotations"))

    @cached_property
    def import_lines(self) -> frozenset[int]:
        return frozenset(line for lines in self.imports for line in lines)

    @property
    def imports(self) -> list[range]:
        return list(map(lines_of, self.nodes("import")))

    @cached_property
    def code(self) -> list[bytes]:
        """The lines, with comments, docstrings and annotations blanked out."""
        code = bytearray(self.source)
        for node in self.nodes("inert"):
            span = slice(node.start_byte, node.end_byte)
            code[span] = blanked(self.source[span])
        return bytes(code).split(b"\n")

    def statement_start(self, line: int) -> int:
        """Where the statement begins that this line is part of. A tracer may report only that."""
        around = [node for node in self._nodes_at(line) if _STATEMENT.search(node.type)]
        return around[-1].start_point[0] if around else line

    def context(self, line: int) -> list[tuple[str, int]]:
        """The constructs that are open when this line begins, and how deep each is indented."""
        context = []
        for node in self._nodes_at(line):
            if node.type == self.language.indented_block:
                context.append((node.type, node.start_point[1]))
            elif node.start_point[0] < line:
                context.append((node.type, 0))
                # One kind of quote does not close the other.
                context += [("'", 0)] * (
                    node.type == "string" and self.source[node.end_byte - 1] == ord("'")
                )
        return context

    def opened(self, lines: range, opening: bytes, closing: bytes) -> int:
        """How many more of these tokens the lines open than they close."""
        start, stop = (self._offsets[line] for line in (lines.start, lines.stop))
        total = 0
        for found in re.compile(b"(%b)|%b" % (opening, closing)).finditer(self.source, start, stop):
            node = self.root.descendant_for_byte_range(*found.span())
            if node and not node.is_named:  # else it is inside a string or a comment
                total += 1 if found[1] else -1
        return total

    def construct_at(self, line: int) -> range:
        """The lines of the largest construct that begins on this line, bar a bare block."""
        for node in self._nodes_at(line):
            if node.start_point[0] == line and not re.search("block|body|list", node.type):
                return lines_of(node)
        return range(line, line + 1)

    def _nodes_at(self, line: int) -> list[Node]:
        """All that hold the line's first character, outermost first, without the root."""
        text = self.source[self._offsets[line] : self._offsets[line + 1]]
        position = self._offsets[line] + len(text) - len(text.lstrip())
        leaf = self.root.descendant_for_byte_range(position, position + 1)
        nodes: list[Node] = []
        node: Node | None = self.root
        while leaf and node and node != leaf and (node := node.child_with_descendant(leaf)):
            nodes.append(node)
        return nodes

    def nodes(self, capture: str) -> list[Node]:
        return self.captures.get(capture, [])

    @cached_property
    def _functions_by_line(self) -> list[Block | None]:
        return self._innermost(block for block in self.blocks if block.is_function)

    @cached_property
    def _blocks_by_line(self) -> list[Block | None]:
        return self._innermost(self.blocks)

    def _innermost(self, blocks: Iterable[Block]) -> list[Block | None]:
        innermost: list[Block | None] = [None] * len(self._offsets)
        for block in blocks:
            innermost[block.lines.start : block.lines.stop] = [block] * len(block.lines)
        return innermost


@cache
def outline_of(language: Language, source: bytes) -> Outline:
    """The hints and the alignment read the same files, which are parsed once for both."""
    return Outline(language, source)


def outermost_first(node: Node) -> tuple[int, int]:
    return node.start_byte, -node.end_byte


def lines_of(node: Node) -> range:
    last, column = node.end_point
    return range(node.start_point[0], last + bool(column))


def _declarator(node: Node) -> Node:
    """The node that holds a function's name and parameters. Some grammars nest it in the header."""
    while not node.child_by_field_name("parameters") and (
        inner := node.child_by_field_name("declarator")
    ):
        node = inner
    return node


def name_node(block: Node) -> Node | None:
    name = block.child_by_field_name("name") or _declarator(block).child_by_field_name("declarator")
    if name is None and (holder := block.parent):  # `x.name = function`, `{name: () => …}`
        name = next(filter(None, map(holder.child_by_field_name, ("name", "left", "key"))), None)
    return name


def name_of(block: Node) -> bytes:
    name = name_node(block)
    return _QUALIFIER.split(name.text or b"")[-1] if name else b""
