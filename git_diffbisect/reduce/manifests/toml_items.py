"""The tables, keys and elements of a TOML document.

tomlkit checks the document and reads its keys. It records no positions, and it writes the parts
of an array of tables back in another order, so the spans come from the tokens of the checked text.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import tomlkit
from tomlkit.exceptions import TOMLKitError

from git_diffbisect.reduce.manifests.items import ELEMENT, Item, Piece, Unparsable, keyed_label
from git_diffbisect.reduce.manifests.tokens import (
    Token,
    comma_separated,
    extent,
    nested,
    scanned,
    split,
)

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    | "{3}(?:\\.|[^\\])*?"{3,5} | '{3}.*?'{3,5}
    | "(?:\\.|[^\\"])*" | '[^']*'
    | [\w+:-]+ | [\S\n]""",
    re.VERBOSE | re.DOTALL,
)

_Address = tuple[str | int, ...]  # keys, and indexes into arrays


def toml_items(text: str) -> Iterator[Item]:
    try:
        tomlkit.parse(text)
    except TOMLKitError as error:
        raise Unparsable(str(error)) from error
    pieces: defaultdict[_Address, list[Piece]] = defaultdict(list)
    for written_at, address, piece in _definitions(text):
        # `a.b = 1` is a piece of `a` as well, and of the table whose header it follows.
        for length in range(written_at + 1, len(address) + 1):
            pieces[address[:length]].append(piece)
    for address, own in pieces.items():
        path = tuple(step if isinstance(step, str) else ELEMENT for step in address)
        yield Item(path, keyed_label(path, own[0].span.of(text)), tuple(own))


def _definitions(text: str) -> Iterator[tuple[int, _Address, Piece]]:
    """Each header, pair and element, after the depth of the inline value that holds it."""
    table: _Address = ()
    last_index: dict[_Address, int] = {}  # of each array of tables so far
    for statement in split(nested(scanned(_TOKEN, text)), {"\n"}):
        if statement[0].text == "[":
            table = _header(statement[0], last_index)
            yield 0, table, Piece(extent(statement))
        else:
            keys, value = _pair(statement)
            yield 0, (*table, *keys), Piece(extent(statement))
            yield from _inline(value, (*table, *keys))


def _header(brackets: Token, last_index: dict[_Address, int]) -> _Address:
    appends = brackets.inside[0].text == "["
    keys = _keys(brackets.inside[0].inside if appends else brackets.inside)
    address: _Address = ()
    for depth, key in enumerate(keys, 1):
        address += (key,)
        if appends and depth == len(keys):
            last_index[address] = last_index.get(address, -1) + 1
        if address in last_index:
            address += (last_index[address],)
    return address


def _inline(value: Token, parent: _Address) -> Iterator[tuple[int, _Address, Piece]]:
    members, among = comma_separated(value.inside)
    for index, member in enumerate(members):
        steps, inner = _pair(member) if value.text == "{" else ((index,), member[0])
        yield len(parent), (*parent, *steps), Piece(extent(member), among)
        yield from _inline(inner, (*parent, *steps))


def _pair(tokens: Sequence[Token]) -> tuple[_Address, Token]:
    equals = [token.text for token in tokens].index("=")
    return _keys(tokens[:equals]), tokens[equals + 1]


def _keys(tokens: Sequence[Token]) -> tuple[str, ...]:
    return tuple(
        str(tomlkit.value(token.text)) if token.text[0] in "\"'" else token.text
        for token in tokens
        if token.text != "."
    )
