"""The members and elements of a JSON document."""

import json
from collections.abc import Iterator

import tree_sitter_json
from tree_sitter import Node

from git_diffbisect.reduce.manifests.items import ELEMENT, CommaList, Item, Piece, keyed_label
from git_diffbisect.reduce.manifests.trees import span_of, strict_tree, text_of


def json_items(text: str) -> Iterator[Item]:
    json.loads(text)  # the grammar also takes comments and several documents; npm does not
    return _within(strict_tree(tree_sitter_json.language(), text).named_children[0], (), text)


def _within(value: Node, parents: tuple[str, ...], text: str) -> Iterator[Item]:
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
        yield Item(path, keyed_label(path, text_of(inner, text)), (Piece(span_of(member), among),))
        yield from _within(inner, path, text)
