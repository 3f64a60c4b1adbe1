"""Java's grammar, and where Maven and Gradle keep tests."""

from collections.abc import Collection

from git_diffbisect.ecosystems.syntax import BRACKETS, Language, TestLayout

_NAMES = """
[(method_declaration) (constructor_declaration)] @function
[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration)] @class
(object_creation_expression (class_body)) @owner
[(block) (lambda_expression) (for_statement) (enhanced_for_statement) (catch_clause)
 (try_with_resources_statement) (switch_block)] @scope
([(method_declaration name: (_) @callable) (constructor_declaration name: (_) @callable)])
(method_declaration name: (_) @abstract !body)
(method_declaration (modifiers (marker_annotation name: (_) @_mark)) name: (_) @override
 (#eq? @_mark "Override"))
([(class_declaration name: (_) @name) (interface_declaration name: (_) @name)
  (enum_declaration name: (_) @name) (record_declaration name: (_) @name)
  (annotation_type_declaration name: (_) @name) (enum_constant name: (_) @name)
  (variable_declarator name: (_) @name) (enhanced_for_statement name: (_) @name)
  (resource name: (_) @name) (instanceof_expression name: (_) @name)])
(record_declaration parameters: (_ (formal_parameter name: (_) @member)))
([(formal_parameter name: (_) @parameter) (catch_formal_parameter name: (_) @parameter)
  (inferred_parameters (_) @parameter) (lambda_expression parameters: (identifier) @parameter)])
(method_invocation name: (_) @label)
(explicit_constructor_invocation (this) @constructor)
(spread_parameter) @variadic
(import_declaration) @import
(import_declaration (asterisk)) @wildcard
(import_declaration (scoped_identifier name: (_) @imported @repeatable) .)
[(line_comment) (block_comment)] @inert
"""
_PIECES = """
[(identifier) (type_identifier)] @identifier
[(block) (class_body) (constructor_body) (interface_body) (program) (switch_block)] @block
(array_initializer) @list
[(argument_list) (formal_parameters)] @arguments
(string_fragment) @string
(finally_clause) @clause
[(enhanced_for_statement) (for_statement) (if_statement) (try_statement) (while_statement)] @guard
(binary_expression left: (_) @part operator: ["&&" "||"] right: (_) @part)
(ternary_expression consequence: (_) @part alternative: (_) @part)
"""

_TEST_CLASS = r"(Test[A-Z]\w*|\w*Tests?)\.(java|kt)"
_TEST_SOURCE_SET = r"([a-z]+Test|testFixtures)/"  # such as integrationTest and androidTest


def _is_in_main(match: str, path: str, paths: Collection[str]) -> bool:
    return "/src/main/" in f"/{match}"


LANGUAGES = (
    Language(
        "java",
        suffixes=(".java",),
        loader="tree_sitter_java:language",
        names=_NAMES,
        pieces=_PIECES,
        brackets=BRACKETS,
        is_compiled=True,
        has_bare_members=True,
        has_overloads=True,
    ),
)
TOOL_FILES = (r"pom\.xml|build\.xml|.*\.gradle(\.kts)?|gradle\.properties",)
TEST_LAYOUTS = (TestLayout(f"{_TEST_CLASS}|{_TEST_SOURCE_SET}", _is_in_main),)
