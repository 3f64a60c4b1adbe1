"""Links between the region that brings in a name and the regions that use it.

A link (a, b) says that once `a` is reverted, `b` cannot stay applied. A name that full gains
links its definition to its uses; a name that full loses links its old uses to its definition.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from os import fsencode
from pathlib import PurePosixPath

from git_diffbisect.diff import FileChange, Kind, Region
from git_diffbisect.ecosystems.outline import Definition, Outline
from git_diffbisect.ecosystems.syntax import is_tool_file
from git_diffbisect.hints.execution import Execution, Reach
from git_diffbisect.hints.links import Link
from git_diffbisect.hints.sources import Side, Sources, module_name, words_in

_QUALIFIED = re.compile(rb"(?:\.|->|::|@)\s*([A-Za-z_$][\w$]*)")
_STEM = re.compile(rb"(?<![\w.-])[\w-]+(?![\w/-])")
_PROSE = re.compile(rb'#.*|"\w[^"\n]* [^"\n]*"')  # a comment, or a message
_MOVING = (Kind.ADDED, Kind.DELETED, Kind.RENAME)
_MAX_DEFINERS = 4  # a name that more files bring in at once is too common to follow


def name_links(sources: Sources, files: list[FileChange], execution: Execution) -> Iterator[Link]:
    """The links on the side that `execution` traced.

    A use that did not run gives none, unless it has to compile.
    """
    side = execution.side
    other = sources.opposite(side)
    exported: dict[tuple[str, bytes], list[int]] = defaultdict(list)
    sought: list[tuple[tuple[str, bytes], int]] = []
    pairs: list[Link] = []
    for file in files:
        entry, outline = side.entry(file), side.outline(file)
        regions = sources.regions(file)
        if entry and regions[0].kind in _MOVING:
            exported["", module_name(entry.path)].append(regions[0].index)
        if outline is None:
            continue
        names = _FileNames(side, other, outline, other.outline(file), regions)
        is_compiled = sources.is_compiled(file)
        if is_compiled and not regions[0].piece:  # compiled.py follows all but its imports of files
            sought += ((("", name), r.index) for r in regions for name in names.imported(r))
            pairs += names.namesakes()
            continue
        users = [r for r in regions if is_compiled or execution.of(r) >= Reach.UNKNOWN]
        pairs += names.local_uses(users)
        family = outline.language.family or outline.language.name
        for name, definer in names.exports():
            exported[family, name].append(definer)
        for user in users:
            sought += ((("", name), user.index) for name in names.imported(user))
            sought += (((family, name), user.index) for name in names.foreign_names(user))
        if side.is_new:
            yield from names.moves()
    for key, user_index in sought:
        if len(definers := exported.get(key, [])) <= _MAX_DEFINERS:
            pairs += ((definer, user_index) for definer in definers)
    for definer, user_index in pairs:
        if definer != user_index:
            yield (definer, user_index) if side.is_new else (user_index, definer)


def listing_links(sources: Sources) -> Iterator[Link]:
    """A source file comes and goes with its line in a build file, which may drop its suffix."""
    listings = [file for file in sources.changes.files if is_tool_file(file.path)]
    for side in (sources.old, sources.new) if listings else ():
        by_stem = defaultdict(list)
        for file in sources.changes.files:
            entry, first = side.entry(file), sources.changes[file.regions.start]
            if entry and first.kind in _MOVING and sources.is_compiled(file):
                by_stem[fsencode(PurePosixPath(entry.path).stem)].append((entry.path, first.index))
        for file in listings:
            folder = posixpath.join(posixpath.dirname(file.path), "")
            for line in sources.regions(file):
                own, other = (_stems(s.text(line)) for s in (side, sources.opposite(side)))
                for stem in (own - other) & by_stem.keys():
                    for path, index in by_stem[stem]:
                        if path.startswith(folder):
                            yield from ((index, line.index), (line.index, index))


def _stems(lines: list[bytes]) -> set[bytes]:
    return set(_STEM.findall(_PROSE.sub(b" ", b"".join(lines))))


_Key = tuple[tuple[bytes, ...], bytes]


def _key(definition: Definition) -> _Key:
    return (definition.scope.path if definition.scope else ()), definition.name


@dataclass
class _FileNames:
    """One file's names on one side, set against those on the other."""

    side: Side
    other: Side
    outline: Outline
    other_outline: Outline | None
    regions: list[Region]

    def __post_init__(self) -> None:
        counterpart = self.other_outline
        self._other_imports = _import_words(counterpart) if counterpart else frozenset()

    @cached_property
    def _other_words(self) -> frozenset[bytes]:
        return self.other_outline.words if self.other_outline else frozenset()

    @cached_property
    def _unique(self) -> dict[_Key, tuple[Definition, int]]:
        """The first definition of each name that only this side has, with its region."""
        counterpart = self.other_outline
        unique: dict[_Key, tuple[Definition, int]] = {}
        for region in self.regions:
            opposite = counterpart.definitions_in(self.other.span(region)) if counterpart else []
            # A renamed function's parameters and variables are not new.
            lasting = {definition.name for definition in opposite if definition.scope}
            for definition in self.outline.definitions_in(self.side.span(region)):
                is_lasting = definition.scope and definition.name in lasting
                if _key(definition) not in self._others and not is_lasting:
                    unique.setdefault(_key(definition), (definition, region.index))
        return unique

    @cached_property
    def _others(self) -> set[_Key]:
        return set(map(_key, self.other_outline.definitions)) if self.other_outline else set()

    @cached_property
    def _own(self) -> set[bytes]:
        return {d.name for d in self.outline.definitions if not (d.is_import or d.is_member)}

    def local_uses(self, users: list[Region]) -> Iterator[Link]:
        definitions = defaultdict(list)
        for definition, definer in self._unique.values():
            definitions[definition.name].append((definition, definer))
        for user in users:
            span = self.side.span(user)
            for name in self.side.words(user) & definitions.keys():
                for definition, definer in definitions[name]:
                    scope = definition.scope.lines if definition.scope else span
                    is_in_scope = scope.start < span.stop and span.start < scope.stop
                    if is_in_scope and not (definition.is_member and name in self._other_words):
                        yield definer, user.index

    def exports(self) -> Iterator[tuple[bytes, int]]:
        for definition, definer in self._unique.values():
            is_novel = not definition.is_member or definition.name not in self._other_words
            if definition.scope is None and not definition.is_import and is_novel:
                yield definition.name, definer

    def namesakes(self) -> Iterator[Link]:
        """A file that is renamed with the type that it is named for."""
        first = self.regions[0]
        entry = self.side.entry(first.file) if first.kind is Kind.RENAME else None
        if entry and (found := self._unique.get(((), module_name(entry.path)))):
            yield from ((first.index, found[1]), (found[1], first.index))

    def imported(self, user: Region) -> frozenset[bytes]:
        """The words that the region newly imports."""
        return _import_words(self.outline, self.side.span(user)) - self._other_imports

    def foreign_names(self, user: Region) -> frozenset[bytes]:
        """The region's words that may newly name something of another file."""
        words = self.side.words(user)
        if self.outline.language.imports_names:
            words = frozenset(_QUALIFIED.findall(b"\n".join(self.side.code(user))))
        novel = self.imported(user) | (words - self._other_words)
        return novel - self._own if novel else novel  # `_own` is costly

    def moves(self) -> Iterator[Link]:
        """One hunk removes a name's only definition and another adds it: one must be in force."""
        if self.other_outline is None:
            return
        added = _sole_definers(self.side, self.outline, self.regions)
        removed = _sole_definers(self.other, self.other_outline, self.regions)
        for key in added.keys() & removed.keys():
            if not added[key] & removed[key]:
                yield min(added[key]), min(removed[key])


def _sole_definers(side: Side, outline: Outline, regions: list[Region]) -> dict[_Key, set[int]]:
    """The regions that define each name which no unchanged line defines."""
    definers = defaultdict(set)
    changed = set()
    for region in regions:
        for definition in outline.definitions_in(side.span(region)):
            definers[_key(definition)].add(region.index)
            changed.add(definition.line)
    if not definers:
        return {}
    steady = {_key(d) for d in outline.definitions if d.line not in changed}
    return {key: indexes for key, indexes in definers.items() if key not in steady}


def _import_words(outline: Outline, lines: Iterable[int] | None = None) -> frozenset[bytes]:
    chosen = outline.import_lines if lines is None else outline.import_lines.intersection(lines)
    return words_in(outline.code[line] for line in chosen)
