"""Keep old code from running where the time of a changed file is not enough to tell.

Many a Makefile does not know that objects depend on headers or on itself, and none notices that a
source has gone. Python keeps bytecode beside a symlink, not beside what it leads to.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from posixpath import basename, dirname, splitext

from git_diffbisect.worktree.checkout import Checkout
from git_diffbisect.worktree.disk import forget_bytecode

_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".m", ".mm", ".S")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".def")
_MAKEFILE = re.compile(r"(^|/)(GNUm|M|m)akefile$|\.mk$")
_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*["<](?:[^">\n]*/)?([^">\n]+)')


class Staleness:
    def __init__(self, checkout: Checkout, root: Path, guests: Collection[str]) -> None:
        self._checkout, self._root = checkout, root
        self._uses_make = any(map(_MAKEFILE.search, (*checkout.files, *guests)))
        self._compiled = {path for path in checkout.files if path.endswith(_SOURCES + _HEADERS)}
        self._includes: dict[str, set[str]] = {}  # the names that each file includes
        self._aliases: dict[str, list[Path]] = defaultdict(list)
        for path in (*checkout.files, *guests):
            if path.endswith(".py") and (link := root / path).is_symlink():
                self._aliases[os.path.relpath(os.path.realpath(link), root)].append(link)

    def dispel(self, replaced: set[str], *, clean: bool) -> None:
        for path in replaced & self._aliases.keys():
            for link in self._aliases[path]:
                if link.parent.resolve() == link.parent:
                    forget_bytecode(link)
        if self._uses_make:
            self._prompt_make(replaced, clean)

    def _prompt_make(self, replaced: set[str], clean: bool) -> None:
        changed = {path for path in replaced if path.endswith(_SOURCES + _HEADERS)}
        makefiles = set(filter(_MAKEFILE.search, replaced))
        if not (changed or makefiles or clean):
            return
        self._compiled |= changed
        present = self._compiled & self._checkout.files
        sources = {path for path in present if path.endswith(_SOURCES)}
        absent = {path for path in self._compiled - present if path.endswith(_SOURCES)}
        if absent & changed or (absent and clean):
            self._delete_objects(absent)
        outdated = self._including(changed, present)
        for makefile in makefiles:
            folder = "" if makefile.endswith(".mk") else dirname(makefile)
            outdated |= _below(folder, sources) or sources
        for path in absent & changed:  # one neighbour is enough to have the program linked again
            outdated.update(sorted(_below(dirname(path), sources) or sources)[:1])
        self._checkout.touch(outdated - replaced)

    def _including(self, changed: set[str], present: set[str]) -> set[str]:
        """Directly or not. Files are matched by name alone, which errs towards building."""
        for path in changed:
            self._includes.pop(path, None)
        for path in present - self._includes.keys():
            text = (self._root / path).read_bytes() if (self._root / path).is_file() else b""
            self._includes[path] = set(map(os.fsdecode, _INCLUDE.findall(text)))
        found: set[str] = set()
        while names := set(map(basename, changed)):
            changed = {path for path in present - found if names & self._includes[path]}
            found |= changed
        return found

    def _delete_objects(self, sources: set[str]) -> None:
        names = {f"{name}.o" for s in map(basename, sources) for name in (s, splitext(s)[0])}
        for folder, _, files in os.walk(self._root):
            for name in names.intersection(files):
                if not self._checkout.holds(os.path.relpath(f"{folder}/{name}", self._root)):
                    os.unlink(f"{folder}/{name}")


def _below(folder: str, paths: Iterable[str]) -> set[str]:
    return {path for path in paths if not folder or path.startswith(f"{folder}/")}
