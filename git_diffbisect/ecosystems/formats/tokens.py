"""Two ways to take a text apart: a tree-sitter grammar, or tokens nested by their brackets."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node, Parser

from git_diffbisect.ecosystems.formats.items import CommaList, TextSpan
from git_diffbisect.ecosystems.syntax import load_grammar

_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def parsed(loader: str, text: str) -> Node:
    """The root of a tree whose offsets count characters. Raises ValueError on a syntax error."""
    # No format here gives a meaning to anything beyond ASCII, so a letter can stand in for it.
    one_byte_each = re.sub(r"[^\x00-\x7f]", "x", text).encode()
    root = Parser(load_grammar(loader)).parse(one_byte_each).root_node
    if root.has_error:
        raise ValueError("syntax error")
    return root


def span_of(node: Node) -> TextSpan:
    return TextSpan(node.start_byte, node.end_byte)


def text_of(node: Node, text: str) -> str:
    return span_of(node).of(text)


@dataclass(frozen=True)
class SourceToken:
    text: str  # of a bracketed group, the opening bracket
    span: TextSpan
    inside: Sequence["SourceToken"] = ()


def scanned(pattern: re.Pattern[str], text: str) -> Iterator[SourceToken]:
    """The matches of a pattern, but for those of its group `comment`."""
    for found in pattern.finditer(text):
        if not found["comment"]:
            yield SourceToken(found[0], TextSpan(*found.span()))


def nested(tokens: Iterable[SourceToken]) -> list[SourceToken]:
    """Fold each pair of brackets, with all between them, into one token."""
    level: list[SourceToken] = []
    unclosed: list[tuple[SourceToken, list[SourceToken]]] = []
    for token in tokens:
        if token.text in _CLOSERS:
            unclosed.append((token, level))
            level = []
        elif token.text in _CLOSERS.values():
            if not unclosed or _CLOSERS[unclosed[-1][0].text] != token.text:
                raise ValueError(f"unexpected {token.text}")
            opener, outer = unclosed.pop()
            outer.append(SourceToken(opener.text, extent([opener, token]), level))
            level = outer
        else:
            level.append(token)
    if unclosed:
        raise ValueError(f"unclosed {unclosed[-1][0].text}")
    return level


def split(tokens: Iterable[SourceToken], separators: Collection[str]) -> list[list[SourceToken]]:
    """The runs between separators, without empty ones."""
    runs: list[list[SourceToken]] = [[]]
    for token in tokens:
        if token.text in separators:
            runs.append([])
        else:
            runs[-1].append(token)
    return [run for run in runs if run]


def comma_separated(tokens: Sequence[SourceToken]) -> tuple[list[list[SourceToken]], CommaList]:
    members = split((token for token in tokens if token.text != "\n"), {","})
    commas = [token.span for token in tokens if token.text == ","]
    return members, CommaList([extent(member) for member in members], commas)


def extent(tokens: Sequence[SourceToken]) -> TextSpan:
    return TextSpan(tokens[0].span.start, tokens[-1].span.end)
