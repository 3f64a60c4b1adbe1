"""The formats that the manifests of several languages share: JSON, TOML and XML."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node

from git_diffbisect.ecosystems.formats.items import (
    ELEMENT,
    HASH_COMMENT,
    CommaList,
    Format,
    Item,
    TextSpan,
)
from git_diffbisect.ecosystems.formats.tokens import (
    SourceToken,
    comma_separated,
    extent,
    nested,
    parsed,
    scanned,
    span_of,
    split,
    text_of,
)

_NOT_MARKUP = re.compile(r"<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>", re.DOTALL)
# tree-sitter's grammar and tomllib both reject TOML 1.1, such as an inline table on several lines.
_TOML_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    | "{3}(?:\\.|[^\\])*?"{3,5} | '{3}.*?'{3,5}
    | "(?:\\.|[^\\"])*" | '[^']*'
    | [\w+:-]+ | [\S\n]""",
    re.VERBOSE | re.DOTALL,
)

_Address = tuple[str | int, ...]  # keys, and indexes into arrays
# A header, pair or element of TOML. It begins with the length of the address of the inline value
# that holds it, or 0.
_Statement = tuple[int, _Address, TextSpan, CommaList | None]


def _json_items(text: str) -> Iterator[Item]:
    json.loads(text)  # the grammar also takes comments and several documents; npm does not
    return _json_members(parsed("tree_sitter_json:language", text).named_children[0], (), text)


def _json_members(value: Node, parents: tuple[str, ...], text: str) -> Iterator[Item]:
    if value.type not in ("object", "array"):
        return
    members = value.named_children
    commas = [span_of(child) for child in value.children if child.type == ","]
    among = CommaList([span_of(member) for member in members], commas)
    for member in members:
        step, inner = ELEMENT, member
        if member.type == "pair":
            key, inner = member.named_children
            step = json.loads(text_of(key, text))
        path = (*parents, step)
        yield Item(path, span_of(member), among)
        yield from _json_members(inner, path, text)


def _xml_items(text: str) -> Iterator[Item]:
    # The grammar rejects an instruction such as <?m2e ignore?> unless a bare LF follows it.
    text = _NOT_MARKUP.sub(lambda found: " " * len(found[0]), text)
    root = parsed("tree_sitter_xml:language_xml", text).child_by_field_name("root")
    if root is None:
        raise ValueError("no root element")
    return _xml_elements(root, (), text)


def _xml_elements(element: Node, parents: tuple[str, ...], text: str) -> Iterator[Item]:
    tag = text_of(element.children[0].named_children[0], text)
    path = (*parents, tag.rpartition(":")[2])
    yield Item(path, span_of(element))
    for content in (part for part in element.children if part.type == "content"):
        for child in (node for node in content.children if node.type == "element"):
            yield from _xml_elements(child, path, text)


def _toml_items(text: str) -> Iterator[Item]:
    parts: defaultdict[_Address, list[Item]] = defaultdict(list)
    try:
        statements = list(_toml_statements(text))
    except IndexError as error:
        raise ValueError("a key or a value is missing") from error
    for written_at, address, span, among in statements:
        path = tuple(step if isinstance(step, str) else ELEMENT for step in address)
        # `a.b = 1` is a part of `a` as well, and of the table whose header it follows.
        for length in range(written_at + 1, len(address) + 1):
            parts[address[:length]].append(Item(path[:length], span, among))
    return (replace(first, continuations=tuple(rest)) for first, *rest in parts.values())


def _toml_statements(text: str) -> Iterator[_Statement]:
    table: _Address = ()
    last_index: dict[_Address, int] = {}  # of each array of tables so far
    for statement in split(nested(scanned(_TOML_TOKEN, text)), {"\n"}):
        if statement[0].text == "[":
            table = _toml_header(statement[0], last_index)
            yield 0, table, extent(statement), None
        else:
            keys, value = _toml_pair(statement)
            yield 0, (*table, *keys), extent(statement), None
            yield from _toml_inline(value, (*table, *keys))


def _toml_header(brackets: SourceToken, last_index: dict[_Address, int]) -> _Address:
    appends = brackets.inside[0].text == "["
    keys = _toml_keys(brackets.inside[0].inside if appends else brackets.inside)
    address: _Address = ()
    for depth, key in enumerate(keys, 1):
        address += (key,)
        if appends and depth == len(keys):
            last_index[address] = last_index.get(address, -1) + 1
        if address in last_index:
            address += (last_index[address],)
    return address


def _toml_inline(value: SourceToken, parent: _Address) -> Iterator[_Statement]:
    members, among = comma_separated(value.inside)
    for index, member in enumerate(members):
        steps, inner = _toml_pair(member) if value.text == "{" else ((index,), member[0])
        yield len(parent), (*parent, *steps), extent(member), among
        yield from _toml_inline(inner, (*parent, *steps))


def _toml_pair(tokens: Sequence[SourceToken]) -> tuple[_Address, SourceToken]:
    equals = [token.text for token in tokens].index("=")
    return _toml_keys(tokens[:equals]), tokens[equals + 1]


def _toml_keys(tokens: Sequence[SourceToken]) -> tuple[str, ...]:
    return tuple(
        tomllib.loads(f"key = {token.text}")["key"] if token.text[0] in "\"'" else token.text
        for token in tokens
        if token.text != "."
    )


JSON = Format(_json_items)
TOML = Format(_toml_items, HASH_COMMENT)
XML = Format(_xml_items, r"<!--(?:(?!-->).)*-->")
