"""Go's grammar and tests."""

import re
from collections.abc import Collection

from git_diffbisect.ecosystems.syntax import BRACKETS, Language, TestLayout

_NAMES = """
[(function_declaration) (method_declaration) (func_literal)] @function
[(block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
 (expression_case) (type_case) (default_case) (communication_case)] @scope
(type_spec type: [(struct_type) (interface_type)]) @owner
([(function_declaration name: (_) @callable) (method_declaration name: (_) @callable)])
(method_elem name: (_) @callable @abstract)
(field_declaration name: (_) @member)
([(type_spec name: (_) @name @optional) (type_alias name: (_) @name @optional)
  (const_spec name: (identifier) @name @optional)])
(var_spec name: (identifier) @name)
(short_var_declaration left: (expression_list (identifier) @name))
(short_var_declaration left: (expression_list (identifier) @repeatable (identifier) @repeatable))
(range_clause left: (expression_list (identifier) @name) ":=")
(receive_statement left: (expression_list (identifier) @name) ":=")
(type_switch_statement alias: (expression_list (identifier) @name))
(parameter_declaration name: (_) @parameter)
(variadic_parameter_declaration name: (_)? @parameter) @variadic
(field_identifier) @qualified
(keyed_element . (literal_element (identifier) @qualified))
(assignment_statement left: (expression_list (identifier) @written) "=")
(import_declaration) @import
(import_spec name: (package_identifier) @imported)
(import_spec !name path: (_ (_) @imported))
((source_file (comment) @_tag) @conditional (#match? @_tag "^//go:build "))
(comment) @inert
"""
_PIECES = """
[(blank_identifier) (field_identifier) (identifier) (package_identifier) (type_identifier)]
 @identifier
[(block) (field_declaration_list) (import_spec_list) (source_file) (statement_list)] @block
(argument_list) @arguments
(raw_string_literal_content) @string
[(for_statement) (if_statement)] @guard
(binary_expression left: (_) @part operator: ["&&" "||"] right: (_) @part)
"""

_SPECIFICATION = re.compile(r"(^|[/_])specs?(/|\.go)$")


def _is_specification(match: str, path: str, paths: Collection[str]) -> bool:
    """In Go, `spec/` and `pod_spec.go` describe something and test nothing."""
    return path.endswith(".go") and bool(_SPECIFICATION.search(match))


LANGUAGES = (
    Language(
        "go",
        suffixes=(".go",),
        loader="tree_sitter_go:language",
        names=_NAMES,
        pieces=_PIECES,
        rejects_unused=True,
        brackets=BRACKETS,
        is_compiled=True,
        package_is_folder=True,
    ),
)
TOOL_FILES = (r"go\.(mod|sum|work)",)
TEST_LAYOUTS = (TestLayout(r".*_test\.go", _is_specification),)
