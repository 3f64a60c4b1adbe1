"""The statements of a Gemfile that call a method, however deep in groups and conditions."""

from collections.abc import Iterator

import tree_sitter_ruby
from tree_sitter import Node

from git_diffbisect.reduce.manifests.items import Item, Piece, Span
from git_diffbisect.reduce.manifests.trees import strict_tree, text_of

# Only a statement can go: elsewhere a call's value is needed.
_BODIES = {"program", "body_statement", "block_body", "then", "else", "begin", "do"}
_MODIFIERS = {"if_modifier", "unless_modifier", "rescue_modifier"}


def ruby_items(text: str) -> Iterator[Item]:
    return _within(strict_tree(tree_sitter_ruby.language(), text), text)


def _within(parent: Node, text: str) -> Iterator[Item]:
    for node in parent.named_children:
        if parent.type in _BODIES and (method := _method(node)):
            following = node.next_sibling
            last = following if following and following.type == ";" else node
            pieces = (Piece(Span(node.start_byte, last.end_byte)),)
            yield Item((text_of(method, text),), text_of(node, text), pieces)
        yield from _within(node, text)


def _method(statement: Node) -> Node | None:
    while statement.type in _MODIFIERS:
        statement = statement.named_children[0]
    if statement.type == "identifier":
        return statement
    if statement.type == "call" and not statement.child_by_field_name("receiver"):
        return statement.child_by_field_name("method")
    return None
