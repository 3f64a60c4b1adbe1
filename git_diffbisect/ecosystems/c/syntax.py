"""The grammars of C and C++."""

from git_diffbisect.ecosystems.syntax import Language

_C_NAMES = """
(function_definition) @function
(function_declarator declarator: (identifier) @member)
(_ declarator: (identifier) @name)
(_ declarator: (field_identifier) @member)
(type_definition declarator: (type_identifier) @name)
(struct_specifier name: (_) @name body: (_))
(enumerator name: (_) @name)
(preproc_def name: (_) @name)
(preproc_function_def name: (_) @name)
(preproc_include) @import
(comment) @inert
"""

_CPP_NAMES = f"""{_C_NAMES}
(class_specifier name: (_) @name body: (_)) @class
(alias_declaration name: (_) @name)
(function_declarator declarator: (qualified_identifier name: (identifier) @member))
"""

_C_PIECES = """
[(field_identifier) (identifier) (statement_identifier) (type_identifier)] @identifier
[(compound_statement) (declaration_list) (field_declaration_list) (translation_unit)] @block
[(enumerator_list) (initializer_list)] @list
(argument_list) @arguments
(string_content) @string
(else_clause) @branch
[(for_statement) (if_statement) (while_statement)] @guard
(binary_expression left: (_) @part operator: ["&&" "||"] right: (_) @part)
(conditional_expression consequence: (_) @part alternative: (_) @part)
"""

_CPP_PIECES = f"""{_C_PIECES}
(namespace_identifier) @identifier
[(for_range_loop) (try_statement)] @guard
(binary_expression left: (_) @part operator: ["and" "or"] right: (_) @part)
"""

LANGUAGES = (
    Language(
        "c",
        suffixes=(".c", ".h"),
        loader="tree_sitter_c:language",
        names=_C_NAMES,
        pieces=_C_PIECES,
    ),
    Language(
        "c++",
        suffixes=(".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"),
        loader="tree_sitter_cpp:language",
        names=_CPP_NAMES,
        pieces=_CPP_PIECES,
        family="c",
    ),
)
