"""Tokens nested by their brackets, for syntaxes whose parser gives no usable positions."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from git_diffbisect.reduce.manifests.items import CommaList, Span, Unparsable

_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True)
class Token:
    text: str  # of a bracketed group, the opening bracket
    span: Span
    inside: Sequence["Token"] = ()


def scanned(pattern: re.Pattern[str], text: str) -> Iterator[Token]:
    """The matches of a pattern, but for those of its group `comment`."""
    for found in pattern.finditer(text):
        if not found["comment"]:
            yield Token(found[0], Span(*found.span()))


def nested(tokens: Iterable[Token]) -> list[Token]:
    """Fold each pair of brackets, with all between them, into one token."""
    level: list[Token] = []
    unclosed: list[tuple[Token, list[Token]]] = []
    for token in tokens:
        if token.text in _CLOSERS:
            unclosed.append((token, level))
            level = []
        elif token.text in _CLOSERS.values():
            if not unclosed or _CLOSERS[unclosed[-1][0].text] != token.text:
                raise Unparsable(f"unexpected {token.text}")
            opener, outer = unclosed.pop()
            outer.append(Token(opener.text, extent([opener, token]), level))
            level = outer
        else:
            level.append(token)
    if unclosed:
        raise Unparsable(f"unclosed {unclosed[-1][0].text}")
    return level


def split(tokens: Iterable[Token], separators: Collection[str]) -> list[list[Token]]:
    """The runs between separators, without empty ones."""
    runs: list[list[Token]] = [[]]
    for token in tokens:
        if token.text in separators:
            runs.append([])
        else:
            runs[-1].append(token)
    return [run for run in runs if run]


def comma_separated(tokens: Sequence[Token]) -> tuple[list[list[Token]], CommaList]:
    members = split((token for token in tokens if token.text != "\n"), {","})
    commas = [token.span for token in tokens if token.text == ","]
    return members, CommaList([extent(member) for member in members], commas)


def extent(tokens: Sequence[Token]) -> Span:
    return Span(tokens[0].span.start, tokens[-1].span.end)
