"""Go's grammar and tests."""

import re
from collections.abc import Collection

from git_diffbisect.ecosystems.syntax import BRACKETS, Language, TestLayout

_NAMES = """
[(function_declaration) (method_declaration) (func_literal)] @function
(function_declaration name: (_) @name)
(type_spec name: (_) @name)
(const_spec name: (_) @name)
(var_spec name: (_) @name)
(parameter_declaration name: (_) @name)
(short_var_declaration left: (expression_list (identifier) @name))
([(range_clause left: (_ (identifier) @local)) (type_switch_statement alias: (_ (_) @local))
  (receive_statement left: (_ (identifier) @local))
  (variadic_parameter_declaration name: (_) @local)])
(method_declaration name: (_) @member)
(field_declaration name: (_) @member)
(import_spec path: (interpreted_string_literal (_) @name))
(import_declaration) @import
(comment) @inert
"""

_SYMBOLS = """
[(block) (function_declaration) (method_declaration) (func_literal) (if_statement) (for_statement)
 (expression_switch_statement) (type_switch_statement) (expression_case) (type_case)
 (default_case) (communication_case)] @scope
(type_spec type: [(struct_type) (interface_type)]) @owner
(function_declaration name: (_) @function)
(method_declaration name: (_) @function)
(method_elem name: (_) @function @abstract)
([(type_spec name: (_) @name) (type_alias name: (_) @name) (field_declaration name: (_) @name)])
(const_spec name: (identifier) @variable @name)
(var_spec name: (identifier) @variable)
(short_var_declaration left: (expression_list (identifier) @variable))
(short_var_declaration left: (expression_list (identifier) @repeatable (identifier) @repeatable))
(range_clause left: (expression_list (identifier) @variable) ":=")
(receive_statement left: (expression_list (identifier) @variable) ":=")
(type_switch_statement alias: (expression_list (identifier) @variable))
(parameter_declaration name: (_) @parameter)
(variadic_parameter_declaration name: (_)? @parameter) @variadic
(import_spec name: (package_identifier) @imported)
(import_spec !name path: (_ (_) @imported))
(field_identifier) @qualified
(keyed_element . (literal_element (identifier) @qualified))
(assignment_statement left: (expression_list (identifier) @written) "=")
((source_file (comment) @_tag) @conditional (#match? @_tag "^//go:build "))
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
        symbols=_SYMBOLS,
        package_is_folder=True,
    ),
)
TOOL_FILES = (r"go\.(mod|sum|work)",)
TEST_LAYOUTS = (TestLayout(r".*_test\.go", _is_specification),)
