"""Java's grammar, and where Maven and Gradle keep tests."""

from collections.abc import Collection

from git_diffbisect.ecosystems.syntax import Language, TestLayout

_NAMES = """
[(method_declaration) (constructor_declaration)] @function
(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(method_declaration name: (_) @name)
(variable_declarator name: (_) @name)
(formal_parameter name: (_) @name)
(enum_constant name: (_) @name)
(import_declaration (scoped_identifier name: (_) @name))
(import_declaration) @import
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
    ),
)
TEST_LAYOUTS = (TestLayout(f"{_TEST_CLASS}|{_TEST_SOURCE_SET}", _is_in_main),)
