"""Python's grammar, imports, tests and interpreter."""

import posixpath
import re
import shlex
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from os import fsdecode

from tree_sitter import Node

from git_diffbisect.ecosystems.syntax import Import, Interpreter, Language, TestLayout

_NAMES = """
(function_definition name: (identifier) @name) @function
(class_definition name: (identifier) @name) @class
(assignment left: (identifier) @name)
(for_statement left: (identifier) @name)
(for_in_clause left: (identifier) @name)
([(pattern_list (identifier) @name) (tuple_pattern (identifier) @name)])
(as_pattern_target (identifier) @name)
(lambda_parameters [(identifier) @name (_ . (identifier) @name)])
([(list_splat_pattern (identifier) @name) (dictionary_splat_pattern (identifier) @name)])
(keyword_argument name: (identifier) @label @qualified)
(argument_list [(list_splat) (dictionary_splat)] @spread)
(named_expression name: (identifier) @name)
(parameters [(identifier) @name (_ . (identifier) @name)])
[(default_parameter) (typed_default_parameter)] @optional
(parameters [(list_splat_pattern) (dictionary_splat_pattern)
 (typed_parameter [(list_splat_pattern) (dictionary_splat_pattern)])] @variadic)
[(keyword_separator) (positional_separator)] @uncounted
((parameters . (_) @uncounted) (#match? @uncounted "^(self|cls)(:|$)"))
(assignment left: (attribute attribute: (identifier) @member @repeatable))
(_ name: (dotted_name . (identifier) @name))
(aliased_import alias: (identifier) @name)
[(import_statement) (import_from_statement) (future_import_statement)] @import
[(comment) (type) (expression_statement . (string) .)] @inert
(type) @attached
(wildcard_import) @wildcard
(try_statement) @try
((future_import_statement) @lazy_annotations (#match? @lazy_annotations "annotations"))
"""

_PIECES = """
(identifier) @identifier
[(block) (module)] @block
[(dictionary) (list) (set) (tuple)] @list
[(argument_list) (parameters)] @arguments
(import_statement name: (_) @imported)
(import_from_statement name: (_) @imported)
(string_content) @string
[(elif_clause) (else_clause)] @branch
[(except_clause) (finally_clause)] @clause
(decorator) @decorator
[(for_statement) (if_statement) (try_statement) (while_statement) (with_statement)] @guard
(boolean_operator left: (_) @part right: (_) @part)
(conditional_expression . (_) @part)
(conditional_expression (_) @part .)
(typed_parameter type: (_) @annotation)
(typed_default_parameter type: (_) @annotation)
(function_definition return_type: (_) @annotation)
(assignment type: (_) @annotation @field_type right: (_))
(function_definition name: (_) @implicit (#match? @implicit "^__"))
"""

_TEST_MODULE = re.compile(r"(^|/)(tests?|conftest|test[_-][^/]*|[^/]*_(tests?|spec))\.py$")


def _compiles(source: bytes) -> bool:
    """tree-sitter forgives wrong indentation, so Python itself is asked."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "candidate", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _resolve_import(node: Node, folder: str) -> Iterator[Import]:
    line, module = node.start_point[0], node.child_by_field_name("module_name")
    named = [
        name.child_by_field_name("name") or name for name in node.children_by_field_name("name")
    ]
    names = tuple((name.text or b"", name.start_point[0]) for name in named)
    if module is None:
        yield from (Import(line, _module_files(name, folder)) for name, _ in names)
        return
    dotted = module.text or b""
    yield Import(line, _module_files(dotted, folder), names, is_wildcard=not names)
    for name, name_line in names if dotted.endswith(b".") else ():
        yield Import(name_line, _module_files(dotted + name, folder))


def _module_files(dotted: bytes, folder: str) -> tuple[str, ...]:
    """An absolute name may start at any folder above the importer, or at src/."""
    name = fsdecode(dotted).lstrip(".")
    parts = folder.split("/") if folder else []
    levels = len(fsdecode(dotted)) - len(name)
    starts = [parts[: len(parts) - levels + 1]] if levels else [[], ["src"], parts[:1], parts[:2]]
    stems = ["/".join([*start, *filter(None, name.split("."))]) for start in starts]
    return tuple(stem + ending for stem in stems for ending in (".py", "/__init__.py"))


def _is_shipped_package(match: str, path: str, paths: Collection[str]) -> bool:
    """`django/test/` is a package inside a package, and holds no tests. `pandas/tests/` does."""
    outer, name = posixpath.split(match.removesuffix("/"))
    return (
        name in ("test", "spec", "specs", "fixtures")
        and f"{match}__init__.py" in paths
        and f"{outer}/__init__.py" in paths
        and not any(_TEST_MODULE.search(other) for other in paths if other.startswith(match))
    )


def _module_option(before: Sequence[str], word: str, read: Callable[[str], bytes]) -> str:
    return shlex.quote(f"{word.replace('.', '/')}.py") if before[-1] == "-m" else ""


LANGUAGES = (
    Language(
        "python",
        suffixes=(".py", ".pyi"),
        loader="tree_sitter_python:language",
        names=_NAMES,
        pieces=_PIECES,
        check=_compiles,
        constructor=b"__init__",
        folder_module="__init__",
        reexporting_modules=("__init__",),
        declaration_suffixes=(".pyi",),
        indented_block="block",
        empty_bodies=(b"pass", b"..."),
        has_search_path=True,
        resolve_import=_resolve_import,
        dynamic_lookup=b"__getattr__",
    ),
)
TOOL_FILES = (r"pyproject\.toml|setup\.cfg|(tox|\.?pytest)\.ini|\.coveragerc|(uv|poetry)\.lock",)
TEST_LAYOUTS = (TestLayout(r"conftest\.py|.*\.ambr", _is_shipped_package),)
INTERPRETERS = (Interpreter(r"python[\d.]*", (".py",), _module_option),)
