"""The statements of a Gradle script, each under the names of the blocks around it.

At this level Groovy and Kotlin look alike, so both are read from their tokens.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from git_diffbisect.reduce.manifests.gradle_tokens import groovy_tokens, kotlin_tokens
from git_diffbisect.reduce.manifests.items import ELEMENT, Item, Piece
from git_diffbisect.reduce.manifests.tokens import Token, comma_separated, extent, nested

_OPERATORS = {",", ".", "?.", "?", ":", "?:", "=", "&&", "||", "else"}
_CANNOT_END = _OPERATORS | {"+", "-", "+=", "<", "<<", "==", "!=", "to", "by", "version"}
_CANNOT_START = _OPERATORS | {"{", "catch", "finally"}
_HEADERS = {"if", "for", "while"}  # followed by parentheses, then by a body
_CONTROL = _HEADERS | {"try"}
_BRANCHING = {"when", "switch"}  # their lines are not statements
_PROPERTY_DELEGATES = {("by", "extra"), ("by", "project"), ("by", "settings")}


def groovy_items(text: str) -> Iterator[Item]:
    return _within(nested(groovy_tokens(text)), (), text)


def kotlin_items(text: str) -> Iterator[Item]:
    return _within(nested(kotlin_tokens(text)), (), text)


def _within(block: Sequence[Token], parents: tuple[str, ...], text: str) -> Iterator[Item]:
    for statement in _statements(block):
        name = _name(statement)
        bodies = [token.inside for token in statement if token.text == "{"]
        # What a condition or a loop holds still belongs to the block around it.
        path = parents if name in _CONTROL and bodies else (*parents, name)
        if path != parents:
            span = extent(statement)
            yield Item(path, ": ".join([*parents[-1:], span.of(text)]), (Piece(span),))
        if name == "include":
            yield from _arguments(statement, path, text)
        if name not in _BRANCHING:
            for body in bodies:
                yield from _within(body, path, text)


def _statements(block: Sequence[Token]) -> Iterator[list[Token]]:
    statement: list[Token] = []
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


def _after_parameters(block: Sequence[Token]) -> Sequence[Token]:
    """A closure's body without the `name, other ->` that may open it."""
    for index, token in enumerate(block):
        if token.text == "->":
            return block[index + 1 :]
        if token.text in ("=", "{", ";"):
            break
    return block


def _ends(statement: Sequence[Token], following: Token, after_break: bool) -> bool:
    last = statement[-1].text
    if last == ";":
        return following.text != "else"
    awaits_body = last == "(" and len(statement) > 1 and statement[-2].text in _HEADERS
    return after_break and not (
        awaits_body or last in _CANNOT_END or following.text in _CANNOT_START
    )


def _name(statement: Sequence[Token]) -> str:
    """The dotted name that a statement starts with: `project(":a").name = x` has project.name."""
    words = [token.text for token in statement if token.text not in ("(", "[")]
    if _PROPERTY_DELEGATES.intersection(pairwise(words)):
        return "extra"
    length = 1
    while words[length : length + 1] == ["."]:
        length += 2
    return "".join(words[:length])


def _arguments(statement: Sequence[Token], parents: tuple[str, ...], text: str) -> Iterator[Item]:
    arguments = [token for token in statement[1:] if token.text != ";"]
    enclosed = [token.text for token in arguments] == ["("]
    members, among = comma_separated(arguments[0].inside if enclosed else arguments)
    among = replace(among, owner=extent(statement), enclosed=enclosed)
    for span in map(extent, members):
        yield Item((*parents, ELEMENT), f"{parents[-1]} {span.of(text)}", (Piece(span, among),))
