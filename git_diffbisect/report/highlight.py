"""Cut the lines of a diff into coloured tokens. They stay text: the template escapes them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from pygments.lexers import find_lexer_class_for_filename  # type: ignore[import-untyped]
from pygments.token import Token  # type: ignore[import-untyped]

from git_diffbisect.report.model import Diff, Line

_STYLES = (
    (Token.Comment, "comment"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.String, "string"),
    (Token.Number, "number"),
    (Token.Name.Builtin, "number"),
    (Token.Name.Function, "name"),
    (Token.Name.Class, "name"),
    (Token.Name.Tag, "name"),
)
_WORD = re.compile(r"\w+|[-+*/%<>=!&|^]+|.", re.DOTALL)


@dataclass(frozen=True)
class Span:
    text: str
    style: str
    changed: bool  # it is where this line differs from its counterpart


@dataclass(frozen=True)
class ColouredLine:
    sign: str
    number: int | None
    tokens: tuple[Span, ...]


def highlighted(path: str, diff: Diff) -> list[ColouredLine]:
    styles: dict[Line, list[str]] = {}
    for signs in ("- ", "+ "):  # each side is lexed whole, since a string can span lines
        side = [line for line in diff.lines if line.sign in signs]
        styles.update(_styles(path, side))
    changes = dict(_changes(diff))
    return [
        ColouredLine(
            line.sign,
            line.number,
            _tokens(line.text, styles.get(line, []), changes.get(line, range(0))),
        )
        for line in diff.lines
    ]


def _styles(path: str, lines: Sequence[Line]) -> Iterator[tuple[Line, list[str]]]:
    """A style for each character of each line."""
    lexer = find_lexer_class_for_filename(path)
    if lexer is None:
        return
    styles: list[str] = []
    for _, kind, text in lexer().get_tokens_unprocessed("".join(f"{x.text}\n" for x in lines)):
        styles += [next((style for family, style in _STYLES if kind in family), "")] * len(text)
    start = 0
    for line in lines:
        yield line, styles[start : start + len(line.text)]
        start += len(line.text) + 1


def _changes(diff: Diff) -> Iterator[tuple[Line, range]]:
    """Where lines were replaced one for one, the characters between what each pair shares."""
    if diff.removed != diff.added:
        return
    sides = ([line for line in diff.lines if line.sign == sign] for sign in "-+")
    for pair in zip(*sides, strict=False):
        words = [_WORD.findall(line.text) for line in pair]
        head = _shared(*words)
        tail = _shared(*(some[len(head) :][::-1] for some in words))
        if "".join([*head, *tail]).strip():
            start, shared_end = len("".join(head)), len("".join(tail))
            yield from ((line, range(start, len(line.text) - shared_end)) for line in pair)


def _shared(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """The words with which both begin."""
    return [
        word for word, _ in takewhile(lambda two: two[0] == two[1], zip(old, new, strict=False))
    ]


def _tokens(text: str, styles: Sequence[str], changed: range) -> tuple[Span, ...]:
    def look(place: int) -> tuple[str, bool]:
        return styles[place] if place < len(styles) else "", place in changed

    return tuple(
        Span("".join(text[place] for place in places), *key)
        for key, places in groupby(range(len(text)), look)
    )
