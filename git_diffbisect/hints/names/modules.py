"""A file that comes, goes or is renamed is needed by the imports and build files that name it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from os import fsencode
from pathlib import PurePosixPath

from git_diffbisect.diff import Kind
from git_diffbisect.ecosystems.syntax import is_tool_file
from git_diffbisect.hints.links import Strength, Text, Tie, tie
from git_diffbisect.hints.names.placement import FileSide
from git_diffbisect.hints.sources import Side, Sources, module_name, words_in

_STEM = re.compile(rb"(?<![\w.-])[\w-]+(?![\w/-])")
_PROSE = re.compile(rb'#.*|"\w[^"\n]* [^"\n]*"')  # a comment, or a message
_MAX_NAMESAKES = 4  # a name that more files take at once is too common to follow


def module_ties(sources: Sources, files: list[FileSide]) -> Iterator[Tie]:
    for side in (sources.old, sources.new):
        firsts = (sources.changes[file.regions.start] for file in sources.changes.files)
        # The files that only this side has at their path, each with the text that puts it there.
        placed = {
            entry.path: (first.index, side.is_new)
            for first in firsts
            if first.kind in (Kind.ADDED, Kind.DELETED, Kind.RENAME)
            if (entry := side.entry(first.file))
        }
        by_module = defaultdict(list)
        for path, text in placed.items():
            by_module[module_name(path)].append(text)
        for file in (file for file in files if placed and file.is_new == side.is_new):
            yield from _of_imports(sources, file, placed)
            yield from _of_imported_words(sources.opposite(side), file, by_module)
            yield from _of_namesake(file, placed.get(file.path))
        yield from _of_listings(sources, side, placed)


def _of_imports(sources: Sources, file: FileSide, placed: dict[str, Text]) -> Iterator[Tie]:
    """An import that ran, of a path that the other side has in none of its spellings."""
    for found in file.outline.required_imports(file.path):
        changed = [path for path in found.paths if path in sources.by_path]
        if changed and placed.keys() >= set(changed) and file.surely_needs(found.line):
            user, name = file.line_holder(found.line), module_name(changed[0])
            yield from tie(name, [user], [placed[changed[0]]], Strength.CERTAIN)


def _of_imported_words(
    other: Side, file: FileSide, by_module: dict[bytes, list[Text]]
) -> Iterator[Tie]:
    before = other.outline(file.change)
    known = words_in(before.code[line] for line in before.import_lines) if before else frozenset()
    for line in filter(file.may_need, sorted(file.outline.import_lines)):
        for name in sorted((words_in([file.outline.code[line]]) - known) & by_module.keys()):
            for text in by_module[name] if len(by_module[name]) <= _MAX_NAMESAKES else ():
                yield from tie(name, [file.line_holder(line)], [text], Strength.LIKELY)


def _of_namesake(file: FileSide, place: Text | None) -> Iterator[Tie]:
    """A file is renamed with the type that it is named for."""
    name = module_name(file.path)
    for definition in file.shared.get(name, [])[:1] if place and file.language.is_compiled else ():
        yield from _together(name, place, definition.holder)


def _of_listings(sources: Sources, side: Side, placed: dict[str, Text]) -> Iterator[Tie]:
    """A source file comes and goes with its line in a build file, which may drop its suffix."""
    by_stem = defaultdict(list)
    for path in (path for path in placed if sources.is_compiled(sources.by_path[path])):
        by_stem[fsencode(PurePosixPath(path).stem)].append(path)
    for file in (file for file in sources.changes.files if by_stem and is_tool_file(file.path)):
        folder = posixpath.join(posixpath.dirname(file.path), "")
        for line in sources.regions(file):
            own, other = (_stems(each.text(line)) for each in (side, sources.opposite(side)))
            for stem in sorted((own - other) & by_stem.keys()):
                for path in (path for path in by_stem[stem] if path.startswith(folder)):
                    yield from _together(stem, placed[path], (line.index, side.is_new))


def _together(name: bytes, first: Text | None, second: Text | None) -> Iterator[Tie]:
    yield from tie(name, [first], [second], Strength.LIKELY)
    yield from tie(name, [second], [first], Strength.LIKELY)


def _stems(lines: list[bytes]) -> set[bytes]:
    return set(_STEM.findall(_PROSE.sub(b" ", b"".join(lines))))
