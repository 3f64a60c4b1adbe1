"""Go's grammar and tests."""

import re
from collections.abc import Collection

from git_diffbisect.ecosystems.syntax import Language, TestLayout

_NAMES = """
[(function_declaration) (method_declaration) (func_literal)] @function
(function_declaration name: (_) @name)
(type_spec name: (_) @name)
(const_spec name: (_) @name)
(var_spec name: (_) @name)
(parameter_declaration name: (_) @name)
(short_var_declaration left: (expression_list (identifier) @name))
(method_declaration name: (_) @member)
(field_declaration name: (_) @member)
(import_spec path: (interpreted_string_literal (_) @name))
(import_declaration) @import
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
    ),
)
TEST_LAYOUTS = (TestLayout(r".*_test\.go", _is_specification),)
