"""The statements of a Gradle script, each under the names of the blocks around it.

At this level Groovy and Kotlin look alike, so both are read from their tokens.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from tree_sitter import Node

from git_diffbisect.ecosystems.formats.items import ELEMENT, SLASH_COMMENT, Format, Item, TextSpan
from git_diffbisect.ecosystems.formats.tokens import (
    SourceToken,
    comma_separated,
    extent,
    nested,
    parsed,
    span_of,
    text_of,
)

_OPERATORS = {",", ".", "?.", "?", ":", "?:", "=", "&&", "||", "else"}
_CANNOT_END = _OPERATORS | {"+", "-", "+=", "<", "<<", "==", "!=", "to", "by", "version"}
_CANNOT_START = _OPERATORS | {"{", "catch", "finally"}
_HEADERS = {"if", "for", "while"}  # followed by parentheses, then by a body
_CONTROL = _HEADERS | {"try"}
_BRANCHING = {"when", "switch"}  # their lines are not statements
_PROPERTY_DELEGATES = {("by", "extra"), ("by", "project"), ("by", "settings")}

_SEPARATOR = re.compile(r"[;\n]")  # the Kotlin grammar has no nodes for these
# tree-sitter's Groovy grammar rejects lines as common as `api libs.guava`, and loses track of
# strings and brackets while it recovers. So Groovy is scanned here.
_GROOVY_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]* | \A\#![^\n]* | /\*.*?\*/)
    | '{3}(?:\\.|[^\\])*?'{3} | '(?:\\.|[^\\'\n])*' | \$/.*?/\$
    | (?P<interpolating>"{3}|")
    | (?P<unclosed>'|/\*)
    | [\w$]+ | \\\r?\n | -> | \+\+ | -- | && | \|\| | [\S\n]""",
    re.VERBOSE | re.DOTALL,
)
_SLASHY_STRING = re.compile(r"/(?:\\/|[^/])+/")
_ENDS_OPERAND = re.compile(r"""(?<!\breturn)(?<=[\w$)\]}'"/])\Z""")
_IN_STRING = re.compile(r'\\.|\$\{|"', re.DOTALL)

GROOVY = Format(lambda text: _within(nested(_groovy_tokens(text)), ()), SLASH_COMMENT)
KOTLIN = Format(lambda text: _within(nested(_kotlin_tokens(text)), ()), SLASH_COMMENT)


def _within(block: Sequence[SourceToken], parents: tuple[str, ...]) -> Iterator[Item]:
    for statement in _statements(block):
        name = _name(statement)
        bodies = [token.inside for token in statement if token.text == "{"]
        # What a condition or a loop holds still belongs to the block around it.
        path = parents if name in _CONTROL and bodies else (*parents, name)
        if path != parents:
            yield Item(path, extent(statement))
        if name == "include":
            yield from _arguments(statement, path)
        if name not in _BRANCHING:
            for body in bodies:
                yield from _within(body, path)


def _statements(block: Sequence[SourceToken]) -> Iterator[list[SourceToken]]:
    statement: list[SourceToken] = []
    after_break = False
    for token in _after_parameters(block):
        if token.text == "\n":
            after_break = True
            continue
        if statement and _ends(statement, token, after_break):
            yield statement
            statement = []
        after_break = False
        statement.append(token)
    if statement:
        yield statement


def _after_parameters(block: Sequence[SourceToken]) -> Sequence[SourceToken]:
    """A closure's body without the `name, other ->` that may open it."""
    for index, token in enumerate(block):
        if token.text == "->":
            return block[index + 1 :]
        if token.text in ("=", "{", ";"):
            break
    return block


def _ends(statement: Sequence[SourceToken], following: SourceToken, after_break: bool) -> bool:
    last = statement[-1].text
    if last == ";":
        return following.text != "else"
    awaits_body = last == "(" and len(statement) > 1 and statement[-2].text in _HEADERS
    return after_break and not (
        awaits_body or last in _CANNOT_END or following.text in _CANNOT_START
    )


def _name(statement: Sequence[SourceToken]) -> str:
    """The dotted name that a statement starts with: `project(":a").name = x` has project.name."""
    words = [token.text for token in statement if token.text not in ("(", "[")]
    if _PROPERTY_DELEGATES.intersection(pairwise(words)):
        return "extra"
    length = 1
    while words[length : length + 1] == ["."]:
        length += 2
    return "".join(words[:length])


def _arguments(statement: Sequence[SourceToken], parents: tuple[str, ...]) -> Iterator[Item]:
    arguments = [token for token in statement[1:] if token.text != ";"]
    enclosed = [token.text for token in arguments] == ["("]
    members, among = comma_separated(arguments[0].inside if enclosed else arguments)
    among = replace(among, owner=extent(statement), enclosed=enclosed)
    for span in map(extent, members):
        yield Item((*parents, ELEMENT), span, among)


def _kotlin_tokens(text: str) -> Iterator[SourceToken]:
    end = 0
    for leaf in _leaves(parsed("tree_sitter_kotlin:language", text)):
        for found in _SEPARATOR.finditer(text, end, leaf.start_byte):
            yield SourceToken(found[0], TextSpan(*found.span()))
        if not leaf.type.endswith("comment"):
            yield SourceToken(text_of(leaf, text), span_of(leaf))
        end = leaf.end_byte


def _leaves(parent: Node) -> Iterator[Node]:
    for node in parent.children:
        if node.children and not node.type.endswith(("string_literal", "character_literal")):
            yield from _leaves(node)
        else:
            yield node


def _groovy_tokens(text: str, position: int = 0) -> Iterator[SourceToken]:
    previous = ""
    while found := _GROOVY_TOKEN.search(text, position):
        start, position = found.span()
        if found["unclosed"]:
            raise ValueError(f"unclosed {found[0]}")
        if found["comment"]:
            continue
        if found["interpolating"]:
            position = _string_end(text, position, found[0])
        elif found[0] == "/" and not _ENDS_OPERAND.search(previous):
            position = (_SLASHY_STRING.match(text, start) or found).end()
        previous = text[start:position]
        yield SourceToken(previous, TextSpan(start, position))


def _string_end(text: str, position: int, quotes: str) -> int:
    while found := _IN_STRING.search(text, position):
        if text.startswith(quotes, found.start()):
            return found.start() + len(quotes)
        position = _interpolation_end(text, found.end()) if found[0] == "${" else found.end()
    raise ValueError(f"unclosed {quotes}")


def _interpolation_end(text: str, position: int) -> int:
    depth = 1
    for token in _groovy_tokens(text, position):
        depth += (token.text == "{") - (token.text == "}")
        if not depth:
            return token.span.end
    raise ValueError("unclosed ${")
