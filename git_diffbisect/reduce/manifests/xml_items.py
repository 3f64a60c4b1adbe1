"""The elements of an XML document."""

import re
from collections.abc import Iterator

import tree_sitter_xml
from tree_sitter import Node

from git_diffbisect.reduce.manifests.items import Item, Piece, Unparsable
from git_diffbisect.reduce.manifests.trees import span_of, strict_tree, text_of

_NAMING_ATTRIBUTES = ("Include", "Update", "Remove")  # MSBuild's
_NAMING_CHILD = "artifactId"  # Maven's
_NOT_MARKUP = re.compile(r"<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>", re.DOTALL)


def xml_items(text: str) -> Iterator[Item]:
    # The grammar rejects an instruction such as <?m2e ignore?> unless a bare LF follows it.
    text = _NOT_MARKUP.sub(lambda found: " " * len(found[0]), text)
    root = strict_tree(tree_sitter_xml.language_xml(), text).child_by_field_name("root")
    if root is None:
        raise Unparsable("no root element")
    return _from(root, (), text)


def _from(element: Node, parents: tuple[str, ...], text: str) -> Iterator[Item]:
    path = (*parents, _tag(element, text))
    name = _name(element, text)
    yield Item(path, f"{path[-1]}: {name}" if name else path[-1], (Piece(span_of(element)),))
    for child in _content(element, "element"):
        yield from _from(child, path, text)


def _tag(element: Node, text: str) -> str:
    return text_of(element.children[0].named_children[0], text).rpartition(":")[2]


def _content(element: Node, node_type: str) -> list[Node]:
    contents = (part for part in element.children if part.type == "content")
    return [node for content in contents for node in content.children if node.type == node_type]


def _name(element: Node, text: str) -> str:
    for attribute in element.children[0].named_children[1:]:
        key, value = (text_of(part, text) for part in attribute.named_children)
        if key in _NAMING_ATTRIBUTES:
            return value[1:-1]
    naming = (child for child in _content(element, "element") if _tag(child, text) == _NAMING_CHILD)
    characters = _content(next(naming, element), "CharData")
    return "".join(text_of(node, text) for node in characters).strip()
