"""The project's files that the imports of a Python or JavaScript file may refer to."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from os import fsdecode

from tree_sitter import Node

from git_diffbisect.syntax.outline import Outline

_RELATIVE = re.compile(rb"""["'](\.\.?(?:/[^"']*)?)["']""")
_JS_ENDINGS = ("", ".js", ".json", "/index.js")


@dataclass(frozen=True)
class Import:
    line: int
    paths: tuple[str, ...]  # any one of them would do
    names: tuple[tuple[bytes, int], ...] = ()  # what it takes from there, each with its line
    is_star: bool = False


def imports_in(outline: Outline, path: str) -> Iterator[Import]:
    folder = posixpath.dirname(path)
    for node in outline.import_nodes:
        if _is_guarded(node):
            continue
        if outline.language.name == "python":
            yield from _python(node, folder)
        elif found := _RELATIVE.search(node.text or b""):
            target = posixpath.normpath(posixpath.join(folder, fsdecode(found[1])))
            yield Import(node.start_point[0], tuple(target + ending for ending in _JS_ENDINGS))


def _is_guarded(node: Node | None) -> bool:
    while node and node.type != "try_statement":
        node = node.parent
    return node is not None


def _python(node: Node, folder: str) -> Iterator[Import]:
    line, module = node.start_point[0], node.child_by_field_name("module_name")
    named = [
        name.child_by_field_name("name") or name for name in node.children_by_field_name("name")
    ]
    names = tuple((name.text or b"", name.start_point[0]) for name in named)
    if module is None:
        yield from (Import(line, _module_files(name, folder)) for name, _ in names)
        return
    dotted = module.text or b""
    yield Import(line, _module_files(dotted, folder), names, is_star=not names)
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
