"""PHP's grammar, tests and interpreter."""

from git_diffbisect.ecosystems.syntax import Interpreter, Language, TestLayout

_NAMES = """
[(function_definition) (method_declaration) (anonymous_function) (arrow_function)] @function
(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(trait_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(function_definition name: (_) @name)
(method_declaration name: (_) @name)
(const_element . (name) @name)
(enum_case name: (_) @name)
(simple_parameter name: (variable_name (name) @name))
(assignment_expression left: (variable_name (name) @name))
(variable_name (name) @local)
(simple_parameter default_value: (_)) @optional
(variadic_parameter) @variadic
(argument (variadic_unpacking)) @spread
([(member_call_expression name: (_) @qualified) (member_access_expression name: (_) @qualified)])
(property_element name: (variable_name (name) @member))
(property_promotion_parameter name: (variable_name (name) @member))
(namespace_use_clause (qualified_name (name) @name) !alias)
(namespace_use_clause alias: (_) @name)
(namespace_use_declaration) @import
; Tools read the annotations in a documentation comment, such as @dataProvider.
((comment) @inert (#not-match? @inert "@(?!param|return|throws|var|author|see|psalm|phpstan)"))
"""

_PIECES = """
(name) @identifier
[(compound_statement) (declaration_list) (program) (switch_block)] @block
(array_creation_expression) @list
[(arguments) (formal_parameters)] @arguments
(string_content) @string
[(for_statement) (foreach_statement) (if_statement) (try_statement) (while_statement)] @guard
(else_clause) @branch
[(else_if_clause) (finally_clause)] @clause
(attribute_list) @decorator
(binary_expression left: (_) @part operator: ["&&" "||" "??" "and" "or"] right: (_) @part)
(conditional_expression body: (_) @part alternative: (_) @part)
"""

LANGUAGES = (
    Language(
        "php",
        suffixes=(".php",),
        loader="tree_sitter_php:language_php",
        names=_NAMES,
        pieces=_PIECES,
        constructor=b"__construct",
    ),
)
TOOL_FILES = (r"composer\.(json|lock)|phpunit\.xml(\.dist)?",)
TEST_LAYOUTS = (TestLayout(r"Tests/|.*\.phpt"),)
INTERPRETERS = (Interpreter(r"php[\d.]*", (".php",)),)
