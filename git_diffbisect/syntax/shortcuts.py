"""Ways to let a part of a construct stand for the whole: an `if` gives way to its body."""

from collections.abc import Container, Iterator

from tree_sitter import Node

Span = tuple[int, int]

_GUARDS = frozenset(
    """if_statement try_statement with_statement while_statement for_statement for_in_statement
    enhanced_for_statement for_range_loop if_expression if unless while""".split()  # noqa: SIM905
)
_BRANCHES = ("else_clause", "elif_clause")
_OPERATIONS = ("boolean_operator", "binary_expression", "binary")
_CONNECTIVES = ("and", "or", "&&", "||", "??")
_CHOICES = ("conditional_expression", "ternary_expression", "conditional")


def shortcuts(node: Node, source: bytes, blocks: Container[str]) -> Iterator[list[Span]]:
    """For each way, what must be cut. `blocks` are the node types that hold statements."""
    children = node.named_children
    if node.type in _GUARDS:
        inner = [part for c in children if c.type in _BRANCHES for part in c.named_children]
        for block in (*children, *inner):
            if block.type in blocks and block.named_children:
                yield _unwrapping(node, block.named_children, source)
    elif node.type in _CHOICES:
        branches = [node.child_by_field_name(name) for name in ("consequence", "alternative")]
        for branch in filter(None, branches if all(branches) else children[::2]):
            yield _around(node, branch, branch)
    elif node.type in _OPERATIONS:
        operator = node.child_by_field_name("operator")
        if operator and operator.type in _CONNECTIVES:
            yield from (_around(node, side, side) for side in (children[0], children[-1]))


def _around(outer: Node, first: Node, last: Node) -> list[Span]:
    return [(outer.start_byte, first.start_byte), (last.end_byte, outer.end_byte)]


def _unwrapping(outer: Node, body: list[Node], source: bytes) -> list[Span]:
    """By whole lines where it can, so that the body's own statements can go in the same edit."""
    top, start = (source.rfind(b"\n", 0, node.start_byte) + 1 for node in (outer, body[0]))
    end, bottom = (
        source.find(b"\n", node.end_byte - 1) + 1 or len(source) for node in (body[-1], outer)
    )
    margin, indent = source[top : outer.start_byte], source[start : body[0].start_byte]
    if (margin + indent).strip() or not indent.startswith(margin):
        return _around(outer, body[0], body[-1])
    spans = [(top, start), (end, bottom)]
    for line in source[start:end].splitlines(keepends=True):
        if line.startswith(indent):
            spans.append((start + len(margin), start + len(indent)))
        start += len(line)
    return spans
