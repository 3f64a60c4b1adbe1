"""Rust's grammar, and the tests that stand in the same files as the code."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from git_diffbisect.ecosystems.syntax import BRACKETS, Language, TestLayout

_NAMES = """
(function_item) @function
[(block) (closure_expression) (match_arm) (if_expression) (while_expression)
 (for_expression)] @scope
(mod_item body: (_) @namespace)
[(impl_item) (trait_item) (struct_expression)] @owner
([(struct_item body: (_)) (enum_item)] @owner)
(function_item name: (_) @callable)
(function_signature_item name: (_) @callable)
(trait_item body: (_ (function_signature_item name: (_) @abstract)))
(impl_item trait: (_) body: (_ (function_item name: (_) @override)))
([(struct_item name: (_) @name) (enum_item name: (_) @name) (trait_item name: (_) @name)
  (type_item name: (_) @name) (const_item name: (_) @name) (static_item name: (_) @name)
  (mod_item name: (_) @name) (macro_definition name: (_) @name)])
(enum_variant name: (_) @member)
; A struct's literal must give each field, as an impl must give each function of its trait.
(field_declaration name: (_) @member @abstract)
(field_initializer field: (field_identifier) @member @override)
(parameter pattern: (identifier) @parameter)
(closure_parameters (identifier) @parameter)
(self_parameter) @uncounted
([(let_declaration pattern: (identifier) @name @repeatable)
  (for_expression pattern: (identifier) @name @repeatable)
  (match_pattern . (identifier) @name @repeatable)
  (tuple_struct_pattern type: (_) (identifier) @name @repeatable)
  (tuple_pattern (identifier) @name @repeatable)
  (slice_pattern (identifier) @name @repeatable)
  (ref_pattern (identifier) @name @repeatable)
  (mut_pattern (identifier) @name @repeatable)
  (reference_pattern (identifier) @name @repeatable)
  (field_pattern pattern: (identifier) @name @repeatable)
  (field_pattern name: (shorthand_field_identifier) @name @repeatable)]
 (#match? @name "^[a-z_]"))
([(use_declaration argument: (scoped_identifier name: (_) @imported))
  (use_list [(identifier) @imported (scoped_identifier name: (_) @imported)])
  (use_as_clause alias: (_) @imported)])
(field_identifier) @qualified
((attribute_item (attribute (identifier) @_cfg arguments: (_) @_test)) . (_) @conditional
 (#eq? @_cfg "cfg") (#not-eq? @_test "(test)"))
[(use_declaration) (mod_item !body)] @import
[(line_comment) (block_comment)] @inert
"""

_PIECES = """
[(field_identifier) (identifier) (shorthand_field_identifier) (type_identifier)] @identifier
[(block) (declaration_list) (field_declaration_list) (match_block) (source_file)] @block
[(enum_variant_list) (use_list)] @list
[(arguments) (parameters)] @arguments
(string_content) @string
(else_clause) @branch
(if_expression) @guard
(binary_expression left: (_) @part operator: ["&&" "||"] right: (_) @part)
"""

_ATTRIBUTES = "[(attribute_item) (inner_attribute_item)] @attribute"
# What `cfg(not(test))` or `cfg(any(test, …))` marks is built into the product too.
_TEST_ATTRIBUTE = re.compile(
    rb"""\#!?\[\s* (
        cfg\s*\(\s* (all\s*\( ([^()]*,)? \s*)? test \s*[,)]
      | (\w+::)* (test|rstest|test_case) \s*[(\]]
    )""",
    re.VERBOSE,
)
_SPECIFICATION = re.compile(r"(^|/)src/(.*[/_])?specs?(/|\.rs)$")


def _test_lines(source: bytes) -> Iterator[range]:
    if not _TEST_ATTRIBUTE.search(source):
        return
    for attribute in _RUST.captures(_ATTRIBUTES, _RUST.parse(source).root_node).get(
        "attribute", ()
    ):
        if _TEST_ATTRIBUTE.match(attribute.text or b""):
            first, last = _marked_by(attribute)
            yield _whole_lines(source, first, last)


def _marked_by(attribute: Node) -> tuple[Node, Node]:
    """The first and last node of the item, with its other attributes and its comments."""
    if attribute.type == "inner_attribute_item" and (body := attribute.parent):
        return body.parent or body, body
    first = last = attribute
    while first.prev_named_sibling and _is_preamble(first.prev_named_sibling):
        first = first.prev_named_sibling
    while _is_preamble(last) and last.next_named_sibling:
        last = last.next_named_sibling
    return first, last


def _is_preamble(node: Node) -> bool:
    return node.type == "attribute_item" or node.is_extra


def _whole_lines(source: bytes, first: Node, last: Node) -> range:
    """A line that is shared with other code is left out."""
    end = last.start_byte + len((last.text or b"").rstrip())
    before = source[first.start_byte - first.start_point[1] : first.start_byte]
    after = source[end : source.find(b"\n", end) + 1 or None].partition(b"//")[0]
    stop = last.start_point[0] + source.count(b"\n", last.start_byte, end) + 1
    return range(first.start_point[0] + bool(before.strip()), stop - bool(after.strip(b",\r\n\t ")))


def _is_specification(match: str, path: str, paths: Collection[str]) -> bool:
    """Below `src/`, a module called `spec` describes something and tests nothing."""
    return path.endswith(".rs") and bool(_SPECIFICATION.search(match))


_RUST = Language(
    "rust",
    suffixes=(".rs",),
    loader="tree_sitter_rust:language",
    names=_NAMES,
    pieces=_PIECES,
    brackets=BRACKETS,
    is_compiled=True,
    folder_module="mod",
    reexporting_modules=("mod", "lib"),
    test_lines=_test_lines,
)

LANGUAGES = (_RUST,)
TOOL_FILES = (r"Cargo\.(toml|lock)",)
TEST_LAYOUTS = (TestLayout(r".*\.(snap\.new|pending-snap)", _is_specification),)
