"""The grammars, imports, tests and package scripts of JavaScript and TypeScript."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from os import fsdecode

from tree_sitter import Node

from git_diffbisect.ecosystems.syntax import Import, Interpreter, Language, TestLayout

_SHARED_NAMES = """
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
(assignment_expression left: (member_expression property: (_) @member @repeatable))
(pair key: (property_identifier) @member @repeatable)
(property_identifier) @qualified
(arguments (spread_element) @spread)
(import_statement) @import
(export_statement source: (_)) @import
((call_expression function: (identifier) @_callee) @import (#eq? @_callee "require"))
(comment) @inert
(try_statement) @try
"""

_JAVASCRIPT_NAMES = f"""{_SHARED_NAMES}
(formal_parameters (identifier) @name)
(formal_parameters [(assignment_pattern) @optional (rest_pattern) @variadic])
"""

_TYPESCRIPT_NAMES = f"""{_SHARED_NAMES}
(interface_declaration name: (_) @name)
(type_alias_declaration name: (_) @name)
(enum_declaration name: (_) @name)
(property_signature name: (_) @member)
(public_field_definition name: (_) @member)
[(optional_parameter) (required_parameter value: (_))] @optional
(required_parameter (rest_pattern)) @variadic
(type_annotation) @inert
"""

_JAVASCRIPT_PIECES = """
[(identifier) (private_property_identifier) (property_identifier) (statement_identifier)
 (shorthand_property_identifier) (shorthand_property_identifier_pattern)] @identifier
[(class_body) (program) (statement_block) (switch_body)] @block
[(array) (export_clause) (named_imports) (object) (object_pattern)] @list
[(arguments) (formal_parameters)] @arguments
(string_fragment) @string
(else_clause) @branch
(finally_clause) @clause
(decorator) @decorator
[(for_in_statement) (for_statement) (if_statement) (try_statement) (while_statement)
 (with_statement)] @guard
(binary_expression left: (_) @part operator: ["&&" "||" "??"] right: (_) @part)
(ternary_expression consequence: (_) @part alternative: (_) @part)
"""

_TYPESCRIPT_PIECES = f"""{_JAVASCRIPT_PIECES}
(type_identifier) @identifier
(interface_body) @block
"""

_RELATIVE_PATH = re.compile(rb"""["'](\.\.?(?:/[^"']*)?)["']""")
_IMPLIED_ENDINGS = ("", ".js", ".json", "/index.js")
_PACKAGE_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})


def _resolve_import(node: Node, folder: str) -> Iterator[Import]:
    if found := _RELATIVE_PATH.search(node.text or b""):
        target = posixpath.normpath(posixpath.join(folder, fsdecode(found[1])))
        yield Import(node.start_point[0], tuple(target + ending for ending in _IMPLIED_ENDINGS))


def _package_script(before: Sequence[str], word: str, read: Callable[[str], bytes]) -> str:
    if _PACKAGE_MANAGERS.isdisjoint(before):
        return ""
    try:
        return str(json.loads(read("package.json"))["scripts"][word])
    except (ValueError, KeyError, TypeError):
        return ""


_JAVASCRIPT = Language(
    "javascript",
    suffixes=(".js", ".mjs", ".cjs", ".jsx"),
    loader="tree_sitter_javascript:language",
    names=_JAVASCRIPT_NAMES,
    pieces=_JAVASCRIPT_PIECES,
    family="javascript",
    constructor=b"constructor",
    folder_module="index",
    reexporting_modules=("index",),
    resolve_import=_resolve_import,
)
_TYPESCRIPT = replace(
    _JAVASCRIPT,
    name="typescript",
    suffixes=(".ts", ".mts", ".cts"),
    loader="tree_sitter_typescript:language_typescript",
    names=_TYPESCRIPT_NAMES,
    pieces=_TYPESCRIPT_PIECES,
    declaration_suffixes=(".d.ts", ".d.mts", ".d.cts"),
)
_TSX = replace(
    _TYPESCRIPT, name="tsx", suffixes=(".tsx",), loader="tree_sitter_typescript:language_tsx"
)

LANGUAGES = (_JAVASCRIPT, _TYPESCRIPT, _TSX)
TOOL_FILES = (
    r"package(-lock)?\.json|[jt]sconfig.*\.json|\.(babel|mocha|npm|nyc|swc)rc(\.json|\.ya?ml)?",
)
TEST_LAYOUTS = (TestLayout(r"__(tests|mocks|fixtures)__/|.*[-_]snapshots/"),)
INTERPRETERS = (
    Interpreter("node", (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"), _package_script),
)
