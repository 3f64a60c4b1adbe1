"""The languages whose structure is read. Adding one is adding a row.

Each query may capture:
  @function  a scope for local names      @class   a named block that is not a scope
  @name      a name defined in its scope  @member  a name reached through an object, anywhere
  @import    a whole import statement     @inert   text that cannot change behaviour
  @label     a word that looks like a plain name, but is an attribute or a keyword
"""

import importlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import tree_sitter


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: tuple[str, ...]
    loader: str  # module:function
    patterns: str
    family: str = ""  # languages whose names can refer to one another
    imports_names: bool = False  # another file's name must be imported or qualified
    rejects_unused: bool = False  # an import or a local variable that nothing uses is an error

    @cached_property
    def grammar(self) -> tree_sitter.Language:
        module, _, function = self.loader.partition(":")
        return tree_sitter.Language(getattr(importlib.import_module(module), function)())

    @cached_property
    def query(self) -> tree_sitter.Query:
        return tree_sitter.Query(self.grammar, self.patterns)

    def parse(self, source: bytes) -> tree_sitter.Tree:
        return tree_sitter.Parser(self.grammar).parse(source)


_PYTHON = """
(function_definition name: (identifier) @name) @function
(class_definition name: (identifier) @name) @class
(assignment left: (identifier) @name)
(for_statement left: (identifier) @name)
(for_in_clause left: (identifier) @name)
([(pattern_list (identifier) @name) (tuple_pattern (identifier) @name)])
(as_pattern_target (identifier) @name)
(lambda_parameters [(identifier) @name (_ . (identifier) @name)])
([(list_splat_pattern (identifier) @name) (dictionary_splat_pattern (identifier) @name)])
([(attribute attribute: (identifier) @label) (keyword_argument name: (identifier) @label)])
(named_expression name: (identifier) @name)
(parameters [(identifier) @name (_ . (identifier) @name)])
(assignment left: (attribute attribute: (identifier) @member))
(_ name: (dotted_name . (identifier) @name))
(aliased_import alias: (identifier) @name)
[(import_statement) (import_from_statement) (future_import_statement)] @import
[(comment) (type) (expression_statement . (string) .)] @inert
"""

_ECMASCRIPT = """
[(function_declaration) (function_expression) (arrow_function) (method_definition)
 (generator_function_declaration)] @function
[(class_declaration) (class)] @class
(function_declaration name: (_) @name)
(generator_function_declaration name: (_) @name)
(class_declaration name: (_) @name)
(variable_declarator name: (identifier) @name)
(shorthand_property_identifier_pattern) @name
(array_pattern (identifier) @name)
(pair_pattern value: (identifier) @name)
(rest_pattern (identifier) @name)
(assignment_pattern left: (identifier) @name)
(for_in_statement left: (identifier) @name)
(_ parameter: (identifier) @name)
(function_expression name: (_) @name)
(formal_parameters (_ . (identifier) @name))
(import_clause (identifier) @name)
(import_specifier (identifier) @name .)
(namespace_import (identifier) @name)
(method_definition name: (_) @member)
(assignment_expression left: (member_expression property: (_) @member))
(pair key: (property_identifier) @member)
(import_statement) @import
(export_statement source: (_)) @import
((call_expression function: (identifier) @_callee) @import (#eq? @_callee "require"))
(comment) @inert
"""

_JAVASCRIPT = f"""{_ECMASCRIPT}
(formal_parameters (identifier) @name)
"""

_TYPESCRIPT = f"""{_ECMASCRIPT}
(interface_declaration name: (_) @name)
(type_alias_declaration name: (_) @name)
(enum_declaration name: (_) @name)
(property_signature name: (_) @member)
(public_field_definition name: (_) @member)
(type_annotation) @inert
"""

_GO = """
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

_RUST = """
(function_item name: (_) @name) @function
(struct_item name: (_) @name)
(enum_item name: (_) @name)
(trait_item name: (_) @name)
(type_item name: (_) @name)
(const_item name: (_) @name)
(static_item name: (_) @name)
(mod_item name: (_) @name)
(macro_definition name: (_) @name)
(let_declaration pattern: (identifier) @name)
(parameter pattern: (identifier) @name)
(use_declaration argument: (scoped_identifier name: (_) @name))
(use_list (identifier) @name)
(field_declaration name: (_) @member)
(enum_variant name: (_) @member)
[(use_declaration) (mod_item !body)] @import
[(line_comment) (block_comment)] @inert
"""

_JAVA = """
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

_C = """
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

_CPP = f"""{_C}
(class_specifier name: (_) @name body: (_)) @class
(alias_declaration name: (_) @name)
(function_declarator declarator: (qualified_identifier name: (identifier) @member))
"""

_RUBY = """
(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(class name: (constant) @name) @class
(module name: (constant) @name) @class
(assignment left: [(identifier) (constant)] @name)
(method_parameters [(identifier) @name (_ name: (identifier) @name)])
(assignment left: (instance_variable) @member)
((call method: (identifier) @_callee) @import (#match? @_callee "^require"))
(comment) @inert
"""

_JS_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx")
_TS_SUFFIXES = (".ts", ".mts", ".cts")
_CPP_SUFFIXES = (".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx")
_TS = "tree_sitter_typescript"

LANGUAGES = (
    Language("python", (".py", ".pyi"), "tree_sitter_python:language", _PYTHON, "", True),
    Language(
        "javascript", _JS_SUFFIXES, "tree_sitter_javascript:language", _JAVASCRIPT, "js", True
    ),
    Language("typescript", _TS_SUFFIXES, f"{_TS}:language_typescript", _TYPESCRIPT, "js", True),
    Language("tsx", (".tsx",), f"{_TS}:language_tsx", _TYPESCRIPT, "js", True),
    Language("go", (".go",), "tree_sitter_go:language", _GO, rejects_unused=True),
    Language("rust", (".rs",), "tree_sitter_rust:language", _RUST),
    Language("java", (".java",), "tree_sitter_java:language", _JAVA),
    Language("c", (".c", ".h"), "tree_sitter_c:language", _C, "c"),
    Language("c++", _CPP_SUFFIXES, "tree_sitter_cpp:language", _CPP, "c"),
    Language("ruby", (".rb",), "tree_sitter_ruby:language", _RUBY),
)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix)
