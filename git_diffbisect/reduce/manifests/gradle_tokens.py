"""The tokens of a Gradle script, line breaks included and comments not."""

import re
from collections.abc import Iterator

import tree_sitter_kotlin
from tree_sitter import Node

from git_diffbisect.reduce.manifests.items import Span, Unparsable
from git_diffbisect.reduce.manifests.tokens import Token
from git_diffbisect.reduce.manifests.trees import span_of, strict_tree, text_of

_SEPARATOR = re.compile(r"[;\n]")  # the Kotlin grammar has no nodes for these


def kotlin_tokens(text: str) -> Iterator[Token]:
    end = 0
    for leaf in _leaves(strict_tree(tree_sitter_kotlin.language(), text)):
        for found in _SEPARATOR.finditer(text, end, leaf.start_byte):
            yield Token(found[0], Span(*found.span()))
        if not leaf.type.endswith("comment"):
            yield Token(text_of(leaf, text), span_of(leaf))
        end = leaf.end_byte


def _leaves(parent: Node) -> Iterator[Node]:
    for node in parent.children:
        if node.children and not node.type.endswith(("string_literal", "character_literal")):
            yield from _leaves(node)
        else:
            yield node


# tree-sitter's Groovy grammar rejects lines as common as `api libs.guava`, and loses track of
# strings and brackets while it recovers. So Groovy is scanned here.
_GROOVY = re.compile(
    r"""(?P<comment>//[^\n]* | \A\#![^\n]* | /\*.*?\*/)
    | '{3}(?:\\.|[^\\])*?'{3} | '(?:\\.|[^\\'\n])*' | \$/.*?/\$
    | (?P<interpolating>"{3}|")
    | (?P<unclosed>'|/\*)
    | [\w$]+ | \\\r?\n | -> | \+\+ | -- | && | \|\| | [\S\n]""",
    re.VERBOSE | re.DOTALL,
)
_SLASHY_STRING = re.compile(r"/(?:\\/|[^/])+/")
_ENDS_OPERAND = re.compile(r"""(?<!\breturn)(?<=[\w$)\]}'"/])\Z""")
_IN_STRING = re.compile(r'\\.|\$\{|"', re.DOTALL)


def groovy_tokens(text: str, position: int = 0) -> Iterator[Token]:
    previous = ""
    while found := _GROOVY.search(text, position):
        start, position = found.span()
        if found["unclosed"]:
            raise Unparsable(f"unclosed {found[0]}")
        if found["comment"]:
            continue
        if found["interpolating"]:
            position = _string_end(text, position, found[0])
        elif found[0] == "/" and not _ENDS_OPERAND.search(previous):
            position = (_SLASHY_STRING.match(text, start) or found).end()
        previous = text[start:position]
        yield Token(previous, Span(start, position))


def _string_end(text: str, position: int, quotes: str) -> int:
    while found := _IN_STRING.search(text, position):
        if text.startswith(quotes, found.start()):
            return found.start() + len(quotes)
        position = _interpolation_end(text, found.end()) if found[0] == "${" else found.end()
    raise Unparsable(f"unclosed {quotes}")


def _interpolation_end(text: str, position: int) -> int:
    depth = 1
    for token in groovy_tokens(text, position):
        depth += (token.text == "{") - (token.text == "}")
        if not depth:
            return token.span.end
    raise Unparsable("unclosed ${")
