"""What one file of a compiled language defines and uses. Lines count from 0.

A language's `symbols` query may leave out any of these captures:
  @name         a name that any line can use     @variable   one that is local, if it is in a @scope
  @function     the name of a function or macro  @parameter  a name that is nothing outside a @scope
  @imported     a name, or a path that ends in one, that an import brings into the file or @scope
  @scope        where local names end            @owner      a type or impl that has members
  @abstract     a member that each implementation must have
  @override     a member that must match one of another type
  @repeatable   a name that may be defined twice in one place
  @qualified    a use that looks plain, but names a member
  @constructor  a keyword that calls a constructor of the type that it is in
  @written      a use that does not count as reading the variable
  @optional     a parameter with a default       @variadic   one that takes any number of arguments
  @uncounted    a parameter that takes no argument
  @template     what stands around a function or type, and gives it further `parameters`
  @wildcard     an import that does not say which names it brings in
  @conditional  code that a build may leave out
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from git_diffbisect.ecosystems.outline import WORD, Outline, lines_of

_DEFINITIONS = ("function", "parameter", "imported", "variable", "name")  # the first one counts
_QUALIFIER = re.compile(rb"(\.(?!\.)|::|>-)(\w*)")  # read backwards from the name
_LONGEST_NAME = 60
_RESULT_FIELDS = ("type", "result", "return_type")
_SELF = (b"self", b"Self", b"this")
_OPENING = re.compile(rb"\s*(?:<[^;(){}]*>)?\(")
_LAST_STEP = re.compile(rb"\b(\w+)(?:[./]v\d+)?$")  # a path may end in a version
_TYPE_ARGUMENTS = re.compile(rb"[<\[].*", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Signature:
    arity: range  # the numbers of arguments that it accepts
    types: tuple[bytes, ...]  # of the parameters
    rest: tuple[bytes, ...]  # the result, and the parameters of a template
    is_const: bool
    has_body: bool


@dataclass(frozen=True, slots=True, eq=False)
class Symbol:
    """One definition or declaration of a name."""

    name: bytes
    line: int
    lines: range  # with its parameters
    kinds: frozenset[str]  # its captures
    signature: Signature | None = None
    owner: bytes = b""  # the type that it is a member of
    owner_line: int | None = None  # where that begins, unless it is defined outside of it
    scope: range | None = None  # the lines of its scope, if it is local or imported
    visible: range = range(0)  # and the bytes in which it can then be used


@dataclass(frozen=True, slots=True)
class Use:
    offset: int
    line: int
    lines: range  # with its arguments
    arguments: tuple[bytes, ...] | None  # of a call: for each, the word that best tells its type
    is_qualified: bool
    qualifier: bytes  # the word before its dot, or the type that it is in for `self` and the like
    is_read: bool
    is_conditional: bool

    @property
    def arity(self) -> int | None:
        return None if self.arguments is None else len(self.arguments)


class Symbols:
    def __init__(self, outline: Outline) -> None:
        self.language = language = outline.language
        self._root, self._source = outline.root, outline.source
        self._captures = language.captures(language.symbols, self._root)
        self._kinds: dict[int, set[str]] = defaultdict(set)
        for kind, nodes in self._captures.items():
            for node in nodes:
                self._kinds[node.id].add(kind)
        self._conditional = {
            line for node in self._captures.get("conditional", ()) for line in lines_of(node)
        }
        self._holders = {n.id for kind in ("scope", "owner") for n in self._captures.get(kind, ())}
        self._uses: dict[bytes, list[Use]] = {}

    @cached_property
    def definitions(self) -> list[Symbol]:
        """In the order of the file."""
        nodes = {node.id: node for kind in _DEFINITIONS for node in self._captures.get(kind, ())}
        ordered = sorted(nodes.values(), key=lambda node: node.start_byte)
        return [symbol for node in ordered if (symbol := self._symbol(node))]

    @property
    def wildcard_lines(self) -> list[int]:
        return sorted(node.start_point[0] for node in self._captures.get("wildcard", ()))

    @cached_property
    def offsets(self) -> dict[bytes, list[int]]:
        """Where each word stands, be it in code, a comment or a string."""
        offsets = defaultdict(list)
        for word in WORD.finditer(self._source):
            offsets[word[0]].append(word.start())
        for node in self._captures.get("constructor", ()):
            offsets[self._enclosing_owner(node)[0]].append(node.start_byte)
        return dict(offsets)

    def uses(self, name: bytes) -> list[Use]:
        if name not in self._uses:
            self._uses[name] = list(filter(None, map(self._use, self.offsets.get(name, ()))))
        return self._uses[name]

    def _use(self, offset: int) -> Use | None:
        node = self._root.descendant_for_byte_range(offset, offset + 1)
        if node is None or not (node.type.endswith("identifier") or self._is(node, "constructor")):
            return None
        kinds = self._kinds.get(node.id, set())
        is_imported = "imported" in kinds  # it also uses the name that another file defines
        if not is_imported and not kinds.isdisjoint(_DEFINITIONS):
            return None
        line, arguments = node.start_point[0], self._arguments_after(node)
        before = _QUALIFIER.match(self._source[max(offset - _LONGEST_NAME, 0) : offset][::-1])
        qualifier = before[2][::-1] if before else b""
        return Use(
            offset,
            line,
            lines=range(line, (arguments or node).end_point[0] + 1),
            arguments=tuple(map(self._head, _elements(arguments))) if arguments else None,
            # An arrow may also lead to a result's type.
            is_qualified=is_imported or "qualified" in kinds or bool(before and before[1] != b">-"),
            qualifier=self._enclosing_owner(node)[0] if qualifier in _SELF else qualifier,
            is_read="written" not in kinds,
            is_conditional=line in self._conditional,
        )

    def _head(self, argument: Node) -> bytes:
        """The type of a literal, or the one that is made or cast to, or else the variable."""
        named = argument.child_by_field_name("type") or argument
        if "string" in named.type:
            return b"string"
        word = _type_name(named) if named.end_byte - named.start_byte <= _LONGEST_NAME else b""
        return self._enclosing_owner(argument)[0] if word in _SELF else word

    def _arguments_after(self, name: Node) -> Node | None:
        opening = _OPENING.match(self._source, name.end_byte)
        bracket = opening and self._root.descendant_for_byte_range(opening.end() - 1, opening.end())
        found = bracket.parent if bracket else None
        return found if found and found.type.startswith("argument") else None

    def _symbol(self, node: Node) -> Symbol | None:
        line, kinds = node.start_point[0], self._kinds[node.id]
        name = _LAST_STEP.search(node.text or b"")
        if name is None or name[1] == b"_":
            return None
        marks = frozenset(kinds | {"conditional"} if line in self._conditional else kinds)
        if "function" in kinds:
            return self._function(node, name[1], marks)
        holder = next((n for n in _ancestors(node) if n.id in self._holders), None)
        lines = range(line, line + 1)
        is_in_scope = holder is not None and self._is(holder, "scope")
        if "imported" in kinds:
            scope = holder if holder and is_in_scope else self._root
            visible = range(scope.start_byte, scope.end_byte)
            return Symbol(name[1], line, lines, marks, scope=lines_of(scope), visible=visible)
        if holder and is_in_scope and not kinds.isdisjoint(("variable", "parameter")):
            visible = range(node.end_byte, holder.end_byte)
            return Symbol(name[1], line, lines, marks, scope=lines_of(holder), visible=visible)
        if "parameter" in kinds:
            return None
        if template := self._template_of(node.parent):
            lines, marks = range(template.start_point[0], line + 1), marks | {"template"}
        return Symbol(name[1], line, lines, marks, None, *self._owner_of(node))

    def _function(self, node: Node, name: bytes, kinds: frozenset[str]) -> Symbol | None:
        around = list(_ancestors(node))[:5]
        header = next((n for n in around if n.child_by_field_name("parameters")), None)
        parameters = header and header.child_by_field_name("parameters")
        if header is None or parameters is None:
            return None
        whole = next((n for n in around if not n.type.endswith(("declarator", "identifier"))), node)
        listed = [p for p in _elements(parameters) if not self._is(p, "uncounted")]
        # One parameter of Go may have several names.
        counts = [max(len(p.children_by_field_name("name")), 1) for p in listed]
        spare = sum(self._is(p, "optional") or self._is(p, "variadic") for p in listed)
        is_variadic = any(self._is(p, "variadic") for p in parameters.children)
        result = next(filter(None, map(whole.child_by_field_name, _RESULT_FIELDS)), None)
        template = self._template_of(whole)
        generics = template and template.child_by_field_name("parameters")
        signature = Signature(
            range(sum(counts) - spare, sys.maxsize if is_variadic else sum(counts) + 1),
            types=tuple(map(self._type_of, listed)),
            is_const=any(part.type == "type_qualifier" for part in header.children),
            rest=tuple(map(self._type_of, filter(None, (result, generics)))),
            has_body=any(map(whole.child_by_field_name, ("body", "value"))),
        )
        line = node.start_point[0]
        lines = range((template or node).start_point[0], parameters.end_point[0] + 1)
        kinds |= {"template"} if template else set()
        return Symbol(name, line, lines, kinds, signature, *self._owner_of(node))

    def _template_of(self, node: Node | None) -> Node | None:
        return node.parent if node and node.parent and self._is(node.parent, "template") else None

    def _type_of(self, node: Node) -> bytes:
        """The text of a parameter without its name, its default and its layout."""
        if self._is(node, "parameter") or node.is_extra:
            return b""
        if not node.children:
            return node.text or b""
        parts = node.children
        stop = next((at for at, part in enumerate(parts) if part.type == "="), len(parts))
        return b" ".join(filter(None, map(self._type_of, parts[:stop])))

    def _owner_of(self, node: Node) -> tuple[bytes, int | None]:
        """A member stands inside its type, or names it as its qualifier or its receiver."""
        for field in ("scope", "receiver"):
            if node.parent and (named := node.parent.child_by_field_name(field)):
                return _type_name(named), None
        return self._enclosing_owner(node)

    def _enclosing_owner(self, node: Node) -> tuple[bytes, int | None]:
        owner = next((n for n in _ancestors(node) if self._is(n, "owner")), None)
        if owner is None:
            return b"", None
        named = owner.child_by_field_name("name") or owner.child_by_field_name("type")
        return _type_name(named) if named else b"?", owner.start_point[0]

    def _is(self, node: Node, kind: str) -> bool:
        return kind in self._kinds.get(node.id, ())


def _ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def _elements(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def _type_name(node: Node) -> bytes:
    return b"".join(WORD.findall(_TYPE_ARGUMENTS.sub(b"", node.text or b""))[-1:])
