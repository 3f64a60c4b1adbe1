"""Bundler's Gemfile."""

from collections.abc import Iterator

from tree_sitter import Node

from git_diffbisect.ecosystems.formats.items import HASH_COMMENT, Format, Item, TextSpan
from git_diffbisect.ecosystems.formats.tokens import parsed, text_of
from git_diffbisect.ecosystems.packages import ManifestKind

# Only a statement can go: elsewhere a call's value is needed.
_BODIES = {"program", "body_statement", "block_body", "then", "else", "begin", "do"}
_MODIFIERS = {"if_modifier", "unless_modifier", "rescue_modifier"}


def _calls(text: str) -> Iterator[Item]:
    """The statements that call a method, however deep in groups and conditions."""
    return _within(parsed("tree_sitter_ruby:language", text), text)


def _within(parent: Node, text: str) -> Iterator[Item]:
    for node in parent.named_children:
        if parent.type in _BODIES and (method := _method(node)):
            following = node.next_sibling
            last = following if following and following.type == ";" else node
            yield Item((text_of(method, text),), TextSpan(node.start_byte, last.end_byte))
        yield from _within(node, text)


def _method(statement: Node) -> Node | None:
    while statement.type in _MODIFIERS:
        statement = statement.named_children[0]
    if statement.type == "identifier":
        return statement
    if statement.type == "call" and not statement.child_by_field_name("receiver"):
        return statement.child_by_field_name("method")
    return None


_GEMFILE = Format(_calls, HASH_COMMENT)

MANIFESTS = (
    ManifestKind("ruby", ("Gemfile", "gems.rb", "*.gemfile"), _GEMFILE, ("gem", "gemspec")),
)
LOCKFILES = ("gems.locked",)
