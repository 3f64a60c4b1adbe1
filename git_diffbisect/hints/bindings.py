"""Mixtures in which a line that the test ran would use a name or a module that is not there.

These are taken as sure not to work, and are never run, so every doubt counts against finding one.
Where a use is not known to have run, or the language looks names up in other ways, the looser
links of names.py serve.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from git_diffbisect.changes import FileChange, Kind, Region
from git_diffbisect.hints.execution import Execution
from git_diffbisect.hints.sources import Side, Sources, module_name, words_in
from git_diffbisect.search.guide import Conflict
from git_diffbisect.syntax.imports import imports_in
from git_diffbisect.syntax.outline import Block

_WHOLE_FILE = (Kind.ADDED, Kind.DELETED)
_STAR = re.compile(rb"import\s+\*")
_MEMBER = re.compile(rb"\b(\w+)\.(?=(\w+))")
_OPEN_NAMESPACE = re.compile(rb"import\s+\*|^def __getattr__|export\s+\*", re.MULTILINE)


@dataclass(frozen=True)
class _Providers:
    """The regions whose text defines something, on the side of a use and on the other."""

    own: frozenset[int]
    other: frozenset[int] = frozenset()


def binding_conflicts(
    sources: Sources, files: list[FileChange], execution: Execution
) -> Iterator[Conflict]:
    """For the uses on the side of `execution`."""
    side = execution.side
    views = {file: _View(sources, file, side) for file in files if _has_plain_scopes(side, file)}
    by_path = {e.path: file for file in sources.changes.files if (e := side.entry(file))}
    modules = {module_name(file.path): view for file, view in views.items()}
    for file, view in views.items():
        for line, providers in (
            *view.own_uses(),
            *view.member_uses(modules),
            *_imported(sources, view, views, by_path),
        ):
            if execution.has_run(file, line):
                yield from _conflict(side, view.holder(line), providers)


def _has_plain_scopes(side: Side, file: FileChange) -> bool:
    language = side.language(file)
    return bool(language and language.imports_names)


def _conflict(side: Side, user: int | None, providers: _Providers) -> Iterator[Conflict]:
    showing = (*sorted(providers.other - {user}), *([] if user is None else [user]))
    hiding = tuple(sorted(providers.own))
    if showing and hiding and providers.own.isdisjoint(showing):
        yield Conflict(hiding, showing) if side.is_new else Conflict(showing, hiding)


def _imported(
    sources: Sources,
    view: "_View",
    views: dict[FileChange, "_View"],
    by_path: dict[str, FileChange],
) -> Iterator[tuple[int, _Providers]]:
    entry = view.side.entry(view.file)
    assert entry
    for found in imports_in(view.outline, entry.path):
        path = next((path for path in found.paths if path in by_path), None)
        if path is None:
            continue
        first = sources.regions(by_path[path])[0]
        if first.kind in (*_WHOLE_FILE, Kind.RENAME):
            other_side = sources.opposite(view.side)
            rivals = (sources.by_path.get(rival) for rival in found.paths)
            if not any((e := f and other_side.entry(f)) and e.path in found.paths for f in rivals):
                yield found.line, _Providers(frozenset([first.index]))
        elif (module := views.get(by_path[path])) and module.is_closed:
            for name, line in view.starred(module) if found.is_star else found.names:
                if providers := module.providers(name, None):
                    yield line, providers


class _View:
    """One side of one file, with the regions that its lines belong to."""

    def __init__(self, sources: Sources, file: FileChange, side: Side) -> None:
        outline = side.outline(file)
        assert outline
        self.file, self.side, self.outline = file, side, outline
        self._regions = [region for region in sources.regions(file) if side.span(region)]
        self._starts = [side.span(region).start for region in self._regions]
        self._definitions = defaultdict(list)
        for definition in outline.definitions:
            if not definition.is_member:
                self._definitions[definition.name].append(definition)
        other_side = sources.opposite(side)
        self._counterpart = other_side.outline(file)
        self._known = words_in(self._counterpart.code if self._counterpart else ())
        self._stars = [
            r for r in sources.regions(file) if any(map(_STAR.search, other_side.code(r)))
        ]
        self._others: dict[bytes, list[tuple[Region, bool]]] = defaultdict(list)
        for region in sources.regions(file) if self._counterpart else ():
            assert self._counterpart
            for other in self._counterpart.definitions_in(other_side.span(region)):
                if not other.is_member:
                    self._others[other.name].append((region, other.scope is None))
        both = [outline, *filter(None, [self._counterpart])]
        self.is_closed = not any(_OPEN_NAMESPACE.search(b"\n".join(o.code)) for o in both)
        self._is_lazy = any(b"annotations" in o.code[n] for o in both for n in o.import_lines)

    def holder(self, line: int) -> int | None:
        """None for a line that both sides have."""
        place = bisect_right(self._starts, line) - 1
        is_inside = place >= 0 and line in self.side.span(self._regions[place])
        return self._regions[place].index if is_inside else None

    def own_uses(self) -> Iterator[tuple[int, _Providers]]:
        if self._counterpart is None:
            return
        for name, line in self.outline.uses(self._changing(), annotations=not self._is_lazy):
            providers = self.providers(name, self.outline.function_at(line), line)
            if providers:
                yield line, providers

    def starred(self, module: "_View") -> Iterator[tuple[bytes, int]]:
        """The uses of names that can only have come by `from module import *`."""
        names = module._changing() - self._definitions.keys() - self._others.keys()
        return self.outline.uses(names, annotations=not self._is_lazy)

    def member_uses(self, modules: "dict[bytes, _View]") -> Iterator[tuple[int, _Providers]]:
        """Of `self.name` and `module.name`, where the other side has never heard of the name."""
        for region in self._regions if self._counterpart else ():
            for line in self.side.span(region):
                for owner, name in _MEMBER.findall(self.outline.code[line]):
                    view = self if owner in (b"self", b"this") else modules.get(owner)
                    if view and (holders := view._novelties.get(name)):
                        yield line, _Providers(frozenset(holders))

    @cached_property
    def _novelties(self) -> dict[bytes, set[int]]:
        holders = defaultdict(set)
        for definition in self.outline.definitions if self._counterpart else ():
            holder = None if definition.name in self._known else self.holder(definition.line)
            if holder is not None and not definition.scope:
                holders[definition.name].add(holder)
        return holders

    def _changing(self) -> set[bytes]:
        return {
            name
            for name, definitions in self._definitions.items()
            if any(self.holder(definition.line) is not None for definition in definitions)
        }

    def providers(self, name: bytes, function: Block | None, line: int = -1) -> _Providers | None:
        """None if an unchanged line defines the name for a use on this line."""
        visible = [
            definition
            for definition in self._definitions.get(name, ())
            if definition.scope is None or (function and line in definition.scope.lines)
        ]
        holders = {self.holder(definition.line) for definition in visible}
        if not holders or None in holders:
            return None
        scopes = [d.scope.lines for d in visible if d.scope] + [function.lines] if function else []
        others = (
            region.index
            for region, is_global in (
                *self._others.get(name, ()),
                *((r, True) for r in self._stars if name in self._known),
            )
            if is_global or _touches(self.side.span(region), scopes)
        )
        return _Providers(frozenset(h for h in holders if h is not None), frozenset(others))


def _touches(span: range, scopes: Iterable[range]) -> bool:
    return any(span.start <= scope.stop and scope.start <= span.stop for scope in scopes)
