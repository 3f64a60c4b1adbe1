"""tree-sitter, with offsets that count characters."""

import re

from tree_sitter import Language, Node, Parser

from git_diffbisect.reduce.manifests.items import Span, Unparsable


def tolerant_tree(grammar: object, text: str) -> Node:
    # No syntax here gives a meaning to anything beyond ASCII, so a letter can stand in for it.
    one_byte_each = re.sub(r"[^\x00-\x7f]", "x", text).encode()
    return Parser(Language(grammar)).parse(one_byte_each).root_node


def strict_tree(grammar: object, text: str) -> Node:
    root = tolerant_tree(grammar, text)
    if root.has_error:
        raise Unparsable("syntax error")
    return root


def span_of(node: Node) -> Span:
    return Span(node.start_byte, node.end_byte)


def text_of(node: Node, text: str) -> str:
    return span_of(node).of(text)
