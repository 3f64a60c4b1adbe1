"""What one file defines and uses. Lines count from 0.

Beside those of outline.py, a language's `names` query may have any of these captures.

Definitions:
  @name         local in a function or a @scope, a member in a class or an @owner, else the file's
  @parameter    a name that is nothing outside a function or a @scope
  @member       a name that is reached through an object, wherever it is defined
  @callable     the name of a function or macro whose header the compiler checks
  @imported     a name, or a path that ends in one, that an import brings in
Where they stand:
  @scope        where local names end            @namespace  where only imports end
  @owner        a type or an impl with members   @conditional  code that a build may leave out
  @template     what stands around a function or type, and gives it further `parameters`
What else is known of one:
  @abstract     each implementation must have it @override   it must match one of another type
  @repeatable   it may be defined twice          @optional   it has a default, or may go unused
  @variadic     it takes any number of arguments @uncounted  it takes no argument
Uses:
  @qualified    it looks plain, but names a member
  @constructor  a keyword that calls a constructor of the type that it is in
  @written      it does not count as reading the variable
  @spread       an argument that stands for any number of them
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from tree_sitter import Node

from git_diffbisect.ecosystems.outline import WORD, Outline, lines_of, name_node, outermost_first

DEFINITIONS = ("callable", "parameter", "imported", "name", "member")

_HOLDERS = ("function", "class", "scope", "owner", "namespace")
_QUALIFIER = re.compile(rb"(\.(?!\.)|::|>-)(\w*)")  # read backwards from the name
_LONGEST_NAME = 60
_RESULT_FIELDS = ("type", "result", "return_type")
_SELF = (b"self", b"Self", b"this")
_WORD_TYPES = ("identifier", "constant", "name", "instance_variable")  # the ends of node types
_OPENING = re.compile(rb"\s*(?:<[^;(){}]*>)?\(")
_LAST_STEP = re.compile(rb"([\w$]+)(?:[./]v\d+)?[?!]?$")  # a path may end in a version
_TYPE_ARGUMENTS = re.compile(rb"[<\[].*", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Signature:
    arity: range  # the numbers of arguments that it accepts
    types: tuple[bytes, ...]  # of the parameters
    rest: tuple[bytes, ...]  # the result, and the parameters of a template
    is_const: bool
    has_body: bool


@dataclass(slots=True, eq=False)
class Symbol:
    """One definition or declaration of a name."""

    name: bytes
    node: Node
    line: int
    kinds: frozenset[str]  # its captures
    lines: range  # with its parameters
    header: Node | None = None  # what holds those parameters
    is_local: bool = False  # no other file can name it
    function: int = 0  # the id of the function that it is local to
    owner: bytes = b""  # the type that it is a member of
    owner_line: int | None = None  # where that begins, unless it is defined outside of it
    scope: range | None = None  # the lines of its scope, if a plain name is looked up there
    visible: range = range(0)  # and the bytes in which it can then be used


@dataclass(frozen=True, slots=True)
class Use:
    name: bytes
    offset: int
    line: int
    lines: range  # with its arguments
    arguments: tuple[bytes, ...] | None  # of a call: for each, the word that best tells its type
    is_qualified: bool
    qualifier: bytes  # the word before its dot, or the type that it is in for `self` and the like
    is_on_self: bool
    is_read: bool
    is_conditional: bool

    @property
    def arity(self) -> int | None:
        return None if self.arguments is None else len(self.arguments)


class Symbols:
    def __init__(self, outline: Outline) -> None:
        self._outline, self._language = outline, outline.language
        self._root, self._source = outline.root, outline.source
        self._kinds: dict[int, frozenset[str]] = {}  # the captures of each node
        for kind, nodes in outline.captures.items():
            for node in nodes:
                self._kinds[node.id] = _with(self._kinds.get(node.id, frozenset()), kind)
        self._conditional = {n for node in outline.nodes("conditional") for n in lines_of(node)}
        self.use_at, self.signature = cache(self._use), cache(self._signature)

    @cached_property
    def definitions(self) -> list[Symbol]:
        """In the order of the file."""
        names, holders = (
            {node.id: node for kind in kinds for node in self._outline.nodes(kind)}.values()
            for kinds in (DEFINITIONS, _HOLDERS)
        )
        blocks = self._outline.nodes("function") + self._outline.nodes("class")
        named = {name.end_byte: block for block in blocks if (name := name_node(block))}
        waiting, around, found = sorted(holders, key=outermost_first)[::-1], list[Node](), []
        for node in sorted(names, key=outermost_first):
            while waiting and waiting[-1].start_byte <= node.start_byte:
                around.append(waiting.pop())
            around = [holder for holder in around if holder.end_byte > node.start_byte]
            found.append(self._symbol(node, around, named.get(node.end_byte)))
        return list(filter(None, found))

    @cached_property
    def by_name(self) -> dict[bytes, list[Symbol]]:
        found = defaultdict(list)
        for symbol in self.definitions:
            found[symbol.name].append(symbol)
        return dict(found)

    @cached_property
    def offsets(self) -> dict[bytes, list[int]]:
        """Where each word stands, be it in code, a comment or a string."""
        offsets = defaultdict(list)
        for word in WORD.finditer(self._source):
            offsets[word[0]].append(word.start())
        for node in self._outline.nodes("constructor"):
            offsets[self._owner_around(node)].append(node.start_byte)
        return dict(offsets)

    def uses(self, name: bytes) -> Iterator[Use]:
        return filter(None, (self.use_at(name, offset) for offset in self.offsets.get(name, ())))

    def _symbol(self, node: Node, around: list[Node], block: Node | None) -> Symbol | None:
        """`around` are its holders, outermost first. `block` is what it is the name of."""
        name, line = _LAST_STEP.search(node.text or b""), node.start_point[0]
        if name is None or name[1] == b"_":
            return None
        kinds = self._kinds[node.id]
        kinds = _with(kinds, "conditional") if line in self._conditional else kinds
        kinds = _with(kinds, "imported") if self._is_imported(node) else kinds
        symbol = Symbol(name[1], node, line, kinds, range(line, line + 1))
        outside = [h for h in around if h != block and h.child_by_field_name("name") != node]
        if not self._place(symbol, outside):
            return None
        whole = node.parent
        if "callable" in symbol.kinds:
            ancestors = _ancestors(node, 5)
            symbol.header = next(filter(_parameters, ancestors), None)
            whole = _whole_of(node)
        elif block and _parameters(block):
            symbol.header = block
        template = self._template_of(whole)
        last = _parameters(symbol.header) if symbol.header else None
        symbol.lines = range((template or node).start_point[0], (last or node).end_point[0] + 1)
        symbol.kinds = _with(kinds, "template") if template else kinds
        return symbol

    def _is_imported(self, name: Node) -> bool:
        return not self._language.is_compiled and name.start_point[0] in self._outline.import_lines

    def _place(self, symbol: Symbol, around: list[Node]) -> bool:
        """Say whose it is, and where a plain name finds it. False if it is nothing where it is."""
        kinds, node, language = symbol.kinds, symbol.node, self._language
        holders = (
            h for h in reversed(around) if "imported" in kinds or not self._is(h, "namespace")
        )
        holder = next(holders, self._root)
        is_in_scope = self._is(holder, "function", "scope")
        if "parameter" in kinds and not is_in_scope:
            return False
        symbol.is_local = is_in_scope and kinds.isdisjoint(("member", "callable"))
        if symbol.is_local:
            functions = (h.id for h in reversed(around) if self._is(h, "function"))
            symbol.function = next(functions, 0)
        elif "imported" not in kinds:
            symbol.owner, symbol.owner_line = self._owner_of(node, around)
        symbol.is_local |= "imported" in kinds and not language.imports_names
        if symbol.is_local or (language.imports_names and "member" not in kinds):
            # A compiler reads a scope from the top. An interpreter knows all its names at once.
            is_in_order = language.is_compiled and "imported" not in kinds
            symbol.scope = lines_of(holder)
            symbol.visible = range(
                node.end_byte if is_in_order else holder.start_byte, holder.end_byte
            )
        return True

    def _use(self, name: bytes, offset: int) -> Use | None:
        node = self._root.descendant_for_byte_range(offset, offset + 1)
        if node is None or not (node.type.endswith(_WORD_TYPES) or self._is(node, "constructor")):
            return None
        # An import also uses the name that another file defines.
        is_imported = self._is(node, "imported") or self._is_imported(node)
        if not is_imported and self._is(node, *DEFINITIONS):
            return None
        if node.type == "type_identifier" and not self._language.is_compiled:
            return None
        line, listed = node.start_point[0], self._arguments_after(node)
        arguments = _elements(listed) if listed else []
        is_counted = listed and not any(self._is(each, "spread") for each in arguments)
        before = _QUALIFIER.match(self._source[max(offset - _LONGEST_NAME, 0) : offset][::-1])
        qualifier = before[2][::-1] if before else b""
        is_dotted = bool(before and before[1] != b">-")  # an arrow may lead to a result's type
        return Use(
            name,
            offset,
            line,
            lines=range(line, (listed or node).end_point[0] + 1),
            arguments=tuple(map(self._head, arguments)) if is_counted else None,
            is_qualified=is_imported or is_dotted or self._is(node, "qualified"),
            qualifier=self._owner_around(node) if qualifier in _SELF else qualifier,
            is_on_self=qualifier in _SELF,
            is_read=not self._is(node, "written"),
            is_conditional=line in self._conditional,
        )

    def _head(self, argument: Node) -> bytes:
        """The type of a literal, or the one that is made or cast to, or else the variable."""
        named = argument.child_by_field_name("type") or argument
        if "string" in named.type:
            return b"string"
        word = _type_name(named) if named.end_byte - named.start_byte <= _LONGEST_NAME else b""
        return self._owner_around(argument) if word in _SELF else word

    def _arguments_after(self, name: Node) -> Node | None:
        opening = _OPENING.match(self._source, name.end_byte)
        bracket = opening and self._root.descendant_for_byte_range(opening.end() - 1, opening.end())
        found = bracket.parent if bracket else None
        return found if found and found.type.startswith("argument") else None

    def _signature(self, symbol: Symbol) -> Signature | None:
        if not (symbol.header and (parameters := _parameters(symbol.header))):
            return None
        listed = [p for p in _elements(parameters) if not self._is(p, "uncounted")]
        # One parameter of Go may have several names.
        count = sum(max(len(p.children_by_field_name("name")), 1) for p in listed)
        spare = sum(self._is(p, "optional", "variadic") for p in listed)
        is_variadic = any(self._is(p, "variadic") for p in parameters.children)
        arity = range(count - spare, sys.maxsize if is_variadic else count + 1)
        if "callable" not in symbol.kinds:
            return Signature(arity, (), (), is_const=False, has_body=True)
        whole = _whole_of(symbol.node)
        result = next(filter(None, map(whole.child_by_field_name, _RESULT_FIELDS)), None)
        template = self._template_of(whole)
        return Signature(
            arity,
            types=tuple(map(self._type_of, listed)),
            rest=tuple(
                map(self._type_of, filter(None, (result, template and _parameters(template))))
            ),
            is_const=any(part.type == "type_qualifier" for part in symbol.header.children),
            has_body=any(map(whole.child_by_field_name, ("body", "value"))),
        )

    def _template_of(self, node: Node | None) -> Node | None:
        parent = node.parent if node and self._outline.nodes("template") else None
        return parent if parent and self._is(parent, "template") else None

    def _type_of(self, node: Node) -> bytes:
        """The text of a parameter without its name, its default and its layout."""
        if self._is(node, "parameter") or node.is_extra:
            return b""
        if not node.children:
            return node.text or b""
        parts = node.children
        stop = next((at for at, part in enumerate(parts) if part.type == "="), len(parts))
        return b" ".join(filter(None, map(self._type_of, parts[:stop])))

    def _owner_of(self, node: Node, around: list[Node]) -> tuple[bytes, int | None]:
        """A member stands inside its type, or names it as its qualifier or its receiver."""
        for name in ("scope", "receiver") if self._language.is_compiled else ():
            if node.parent and (named := node.parent.child_by_field_name(name)):
                return _type_name(named), None
        owner = next((n for n in reversed(around) if self._is(n, "class", "owner")), None)
        return (_owner_name(owner), owner.start_point[0]) if owner else (b"", None)

    def _owner_around(self, node: Node) -> bytes:
        owners = (n for n in _ancestors(node) if self._is(n, "class", "owner"))
        return next(map(_owner_name, owners), b"")

    def _is(self, node: Node, *kinds: str) -> bool:
        return node.id in self._kinds and not self._kinds[node.id].isdisjoint(kinds)


@cache
def symbols_of(outline: Outline) -> Symbols:
    """The hints and the alignment go by the same definitions."""
    return Symbols(outline)


@cache
def _with(kinds: frozenset[str], kind: str) -> frozenset[str]:
    """A large diff has millions of nodes, which share a few such sets."""
    return kinds | {kind}


def _ancestors(node: Node, most: int = sys.maxsize) -> Iterator[Node]:
    while most and (parent := node.parent):
        yield (node := parent)
        most -= 1


def _whole_of(name: Node) -> Node:
    """The declaration that a function's name stands in."""
    wholes = (n for n in _ancestors(name, 5) if not n.type.endswith(("declarator", "identifier")))
    return next(wholes, name)


def _parameters(node: Node) -> Node | None:
    return node.child_by_field_name("parameters")


def _elements(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def _owner_name(owner: Node) -> bytes:
    named = owner.child_by_field_name("name") or owner.child_by_field_name("type")
    return _type_name(named) if named else b"?"


def _type_name(node: Node) -> bytes:
    return b"".join(WORD.findall(_TYPE_ARGUMENTS.sub(b"", node.text or b""))[-1:])
