"""Have make and CMake build the candidate, into the worktree."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from posixpath import basename, dirname, splitext

from git_diffbisect.ecosystems.environment import (
    CandidateFiles,
    Environment,
    Site,
    Treatment,
    rewrite,
)

_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".m", ".mm", ".S")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".def")
_MAKEFILES = ("GNUmakefile", "Makefile", "makefile")
_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*["<](?:[^">\n]*/)?([^">\n]+)')
_CMAKE_CACHE = "CMakeCache.txt"
_CMAKE_SOURCE = re.compile(rb"^CMAKE_HOME_DIRECTORY:INTERNAL=(.*?)\r?$", re.MULTILINE)


def _treatment(names: Collection[str]) -> Treatment:
    if "meson-private" in names:  # it names the sources in files that are not text
        return Treatment.LEFT_OUT
    return Treatment.OPTIONAL if _CMAKE_CACHE in names else Treatment.COPIED


def _relocate_cmake_builds(site: Site) -> dict[str, str]:
    """CMake writes the checkout's path into all that it generates, so a copy would build there."""
    caches = (path for path in site.ignored if basename(path) == _CMAKE_CACHE)
    for cache in caches if site.is_elsewhere else ():
        copy = site.root / cache
        source = _CMAKE_SOURCE.search(copy.read_bytes()) if copy.is_file() else None
        configured = Path(os.fsdecode(source[1])) if source else site.usage.checkout
        # The checkout may have been reached through a symlink.
        above = (configured, *configured.parents)
        names = {site.usage.checkout, *(f for f in above if f.resolve() == site.usage.checkout)}
        paths = re.compile(rb"(?:%s)(?![\w.-])([\w./+@-]*)" % _any_of(names))
        for path in _below(dirname(cache), site.ignored):
            if os.path.isfile(site.root / path):
                rewrite(site.root / path, partial(paths.sub, partial(_relocated, site)))
    return {}


def _any_of(paths: Iterable[Path]) -> bytes:
    return b"|".join(re.escape(bytes(path)) for path in paths)


def _relocated(site: Site, match: re.Match[bytes]) -> bytes:
    """A tool that is installed in the checkout, and was not copied, is still used from there."""
    rest = os.fsdecode(match[1])
    is_tool = rest.startswith(tuple(f"/{folder}/" for folder in site.replaced))
    return match[0] if is_tool else bytes(site.root) + match[1]


class _MakeRefresher:
    """Many a Makefile does not know that objects depend on headers or on itself.

    None notices that a source has gone.
    """

    def __init__(self, sources: CandidateFiles, ignored: Sequence[str]) -> None:
        self._sources = sources
        self._uses_make = any(map(_is_makefile, sources.files)) or any(map(_is_makefile, ignored))
        self._includes: dict[str, set[str]] = {}  # the names that each file includes

    def __call__(self, paths: set[str]) -> None:
        changed = {path for path in paths if path.endswith(_SOURCES + _HEADERS)}
        makefiles = set(filter(_is_makefile, paths))
        if not self._uses_make or not (changed or makefiles):
            return
        present = {path for path in self._sources.files if path.endswith(_SOURCES + _HEADERS)}
        sources = {path for path in present if path.endswith(_SOURCES)}
        outdated = self._including(changed, present)
        for makefile in makefiles:
            folder = "" if makefile.endswith(".mk") else dirname(makefile)
            outdated |= _below(folder, sources) or sources
        for path in changed - present:
            if path.endswith(_SOURCES):
                for name in (basename(path), splitext(basename(path))[0]):
                    self._sources.discard(f"**/{glob.escape(name)}.o")
                # One neighbour is enough to have the program linked again.
                outdated.update(sorted(_below(dirname(path), sources) or sources)[:1])
        self._sources.touch(outdated)

    def _including(self, changed: set[str], present: set[str]) -> set[str]:
        """Directly or not. Files are matched by name alone, which errs towards building."""
        for path in changed:
            self._includes.pop(path, None)
        for path in present - self._includes.keys():
            file = self._sources.root / path
            text = file.read_bytes() if file.is_file() else b""
            self._includes[path] = set(map(os.fsdecode, _INCLUDE.findall(text)))
        found: set[str] = set()
        while names := set(map(basename, changed)):
            changed = {path for path in present - found if names & self._includes[path]}
            found |= changed
        return found


def _is_makefile(path: str) -> bool:
    return path.endswith(".mk") or path.rpartition("/")[2] in _MAKEFILES


def _below(folder: str, paths: Iterable[str]) -> set[str]:
    return {path for path in paths if not folder or path.startswith(f"{folder}/")}


ENVIRONMENTS = (
    Environment(
        caches=(".cache/ccache", ".ccache"),
        stores=(".cmake", ".conan2"),
        markers=(_CMAKE_CACHE, "meson-private", "build.ninja", "config.status"),
        scripts=(*_MAKEFILES, "CMakePresets.json", "CMakeUserPresets.json"),
        builds=r"make|ninja|cmake --build",
        treatment=_treatment,
        prepare=_relocate_cmake_builds,
        refresher=_MakeRefresher,
    ),
)
