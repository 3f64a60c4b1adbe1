"""The grammars of C and C++."""

from git_diffbisect.ecosystems.syntax import BRACKETS, Language

_C_NAMES = """
(function_definition) @function
[(compound_statement) (for_statement)] @scope
([(struct_specifier body: (_)) (union_specifier body: (_))] @owner)
(function_declarator declarator: [(identifier) (field_identifier)] @callable)
(preproc_function_def name: (_) @callable @repeatable)
(preproc_def name: (_) @name @repeatable)
([(struct_specifier name: (_) @name body: (_)) (union_specifier name: (_) @name body: (_))
  (enum_specifier name: (_) @name body: (_)) (enumerator name: (_) @name)])
(_ declarator: (type_identifier) @name @repeatable)
(parenthesized_declarator (_ declarator: (_) @name))
(_ declarator: (field_identifier) @member)
(_ declarator: (identifier) @name)
(parameter_declaration declarator:
 [(identifier) @parameter (_ (identifier) @parameter) (_ (_ (identifier) @parameter))])
(preproc_params (identifier) @parameter)
((parameter_declaration) @uncounted (#eq? @uncounted "void"))
(preproc_include) @import @wildcard
(comment) @inert
(preproc_params "..." @variadic)
([(field_expression field: (_) @qualified) (field_designator (_) @qualified)])
; An #ifndef without an #else is most often a header's guard.
[(preproc_if) (preproc_ifdef "#ifdef") (preproc_ifdef alternative: (_))] @conditional
"""

_CPP_NAMES = f"""{_C_NAMES}
[(lambda_expression) (for_range_loop) (catch_clause) (if_statement) (while_statement)] @scope
(class_specifier name: (_) @name body: (_)) @class
(alias_declaration name: (_) @name)
(function_declarator declarator: (qualified_identifier name:
 [(identifier) @callable (qualified_identifier name: (identifier) @callable)]))
(function_declarator declarator: (_) @override (virtual_specifier))
(field_declaration declarator:
 [(function_declarator declarator: (_) @abstract)
  (_ (function_declarator declarator: (_) @abstract))]
 default_value: (_))
(reference_declarator [(identifier) @name (field_identifier) @member])
(optional_parameter_declaration declarator: [(identifier) @parameter (_ (identifier) @parameter)])
(optional_parameter_declaration) @optional
(variadic_parameter_declaration) @variadic
(template_declaration) @template
(parameter_list "..." @variadic)
"""

_BRACKETS = (*BRACKETS, (rb"#\s*if", rb"#\s*endif"))
# The macros in `class API Name` and in `int f(void) ATTRIBUTES((pure));`, and the braces that only
# a C++ compiler sees.
_MISLEADING = (
    rb"(?:(?<=\bclass )|(?<=\bstruct ))[A-Z][A-Z\d_]+(?= +\w+\s*(?:final\s*)?[:{])"
    rb"|(?<=\))\s+[A-Z][A-Z\d_]+\(\(.*\)\)(?=;)"
    rb'|#ifdef __cplusplus\s+(?:extern "C" \{|\}.*)\s+#endif'
)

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
        suffixes=(".c",),
        loader="tree_sitter_c:language",
        names=f"{_C_NAMES} (variadic_parameter) @variadic",
        pieces=_C_PIECES,
        misleading=_MISLEADING,
        brackets=_BRACKETS,
        is_compiled=True,
    ),
    Language(
        "c++",
        suffixes=(".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx"),  # this grammar reads C too
        loader="tree_sitter_cpp:language",
        names=_CPP_NAMES,
        pieces=_CPP_PIECES,
        family="c",
        misleading=_MISLEADING,
        brackets=_BRACKETS,
        is_compiled=True,
        has_bare_members=True,
        has_overloads=True,
    ),
)
TOOL_FILES = (r"CMakeLists\.txt|.*\.cmake|meson\.build",)
