"""Find candidates in which a line that the test ran would use a name or module that is missing.

The search never runs such a candidate, so none is reported where there is any doubt.
Where a use is not known to run, or the language looks names up in other ways, the looser links
of names.py serve. With no trace, only the lines outside functions are known to run.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from git_diffbisect.diff import FileChange, Kind, Region
from git_diffbisect.ecosystems.outline import Definition, Outline
from git_diffbisect.hints.execution import Execution
from git_diffbisect.hints.sources import Sources, is_folder_module, module_name
from git_diffbisect.search.guide import Conflict

_MEMBER = re.compile(rb"\b(\w+)\.(?=(\w+))")


@dataclass(frozen=True)
class Providers:
    """The regions whose text defines a name, on the side of its use and on the other."""

    own: frozenset[int]
    other: frozenset[int] = frozenset()


Use = tuple[int, Providers]  # with its line


def binding_conflicts(
    sources: Sources, files: list[FileChange], execution: Execution
) -> Iterator[Conflict]:
    """The conflicts that follow from the names used on the side that `execution` traced."""
    side = execution.side
    scopes = {
        file: Scopes(sources, file, outline, execution)
        for file in files
        if (execution.lines(file) or not execution.is_known) and (outline := side.outline(file))
        if outline.language.imports_names
    }
    modules = {module_name(file.path): scopes[file] for file in scopes}
    imports = _Imports(
        sources,
        scopes,
        here={e.path: file for file in sources.changes.files if (e := side.entry(file))},
        there={
            e.path for file in sources.changes.files if (e := sources.opposite(side).entry(file))
        },
    )
    for file, own in scopes.items():
        path = (side.entry(file) or file).path
        for line, providers in chain(
            own.own_uses(), own.member_uses(modules), imports.of(own, path)
        ):
            if line in own.ran:
                yield from _conflict(own.holders.get(line), providers, side.is_new)


def _conflict(user: int | None, providers: Providers, is_new: bool) -> Iterator[Conflict]:
    """The candidate has the text that uses a name, and none of the text that defines it."""
    showing = (*sorted(providers.other - {user}), *([] if user is None else [user]))
    hiding = tuple(sorted(providers.own))
    if showing and providers.own.isdisjoint(showing):
        yield Conflict(hiding, showing) if is_new else Conflict(showing, hiding)


class Scopes:
    """Tells which regions define the names that one side of a file uses."""

    def __init__(
        self, sources: Sources, file: FileChange, outline: Outline, execution: Execution
    ) -> None:
        self.file, self.outline = file, outline
        self.ran = execution.sure_lines(file)
        self._side, self._other_side = execution.side, sources.opposite(execution.side)
        self._regions = sources.regions(file)
        self._counterpart = self._other_side.outline(file)
        # Lines that both sides have are in no region.
        self.holders = {n: r.index for r in self._regions for n in self._side.span(r)}
        self._changing = {d.name for d in self._held() if not d.is_member}

    @cached_property
    def is_closed(self) -> bool:
        """Whether the module has just the names that its text defines."""
        return not any(
            outline.language.dynamic_lookup in outline.words or outline.wildcard_lines
            for outline in self._outlines
        )

    def own_uses(self) -> Iterator[Use]:
        for name, line in self.uses(self._changing if self._counterpart else set()):
            if providers := self.providers(name, line):
                yield line, providers

    def wildcard_uses(self, module: "Scopes") -> Iterator[tuple[bytes, int]]:
        """The uses of names that can only have come by `from module import *`."""
        return self.uses(module._changing - self._definitions.keys() - self._others.keys())

    def member_uses(self, modules: Mapping[bytes, "Scopes"]) -> Iterator[Use]:
        """The uses of `self.name` and `module.name`, where the other side lacks that word."""
        for line in sorted(self.ran & self.holders.keys()) if self._counterpart else ():
            for owner, name in _MEMBER.findall(self.outline.code[line]):
                scopes = self if owner == self.outline.language.self_name else modules.get(owner)
                if scopes and (holders := scopes._new_names.get(name)):
                    yield line, Providers(frozenset(holders))

    def uses(self, names: set[bytes]) -> Iterator[tuple[bytes, int]]:
        is_lazy = any(outline.has_lazy_annotations for outline in self._outlines)
        return self.outline.uses(names, sorted(self.ran), annotations=not is_lazy)

    def providers(self, name: bytes, line: int = -1) -> Providers | None:
        """What defines the name for this line or for an importer; None if unchanged code does."""
        if name not in self._changing:
            return None
        visible = [d for d in self._definitions[name] if not d.scope or line in d.scope.lines]
        if not visible or not all(definition.line in self.holders for definition in visible):
            return None
        function = self.outline.function_at(line) if line >= 0 else None
        scopes = [scope.lines for scope in (function, *(d.scope for d in visible)) if scope]
        others = {
            region.index
            for region, definition in self._others.get(name, ())
            if not definition.scope or _touches(self._side.span(region), scopes)
        }
        if self._counterpart and name in self._counterpart.words:
            others |= self._other_wildcards
        return Providers(frozenset(self.holders[d.line] for d in visible), frozenset(others))

    @property
    def _outlines(self) -> list[Outline]:
        return [self.outline, *filter(None, [self._counterpart])]

    def _held(self) -> Iterator[Definition]:
        return (d for d in self.outline.definitions if d.line in self.holders)

    @cached_property
    def _definitions(self) -> dict[bytes, list[Definition]]:
        by_name = defaultdict(list)
        for definition in self.outline.definitions:
            if not definition.is_member:
                by_name[definition.name].append(definition)
        return by_name

    @cached_property
    def _others(self) -> dict[bytes, list[tuple[Region, Definition]]]:
        by_name, counterpart = defaultdict(list), self._counterpart
        for region in self._regions:
            span = self._other_side.span(region)
            for definition in counterpart.definitions_in(span) if counterpart else ():
                if not definition.is_member:
                    by_name[definition.name].append((region, definition))
        return by_name

    @cached_property
    def _other_wildcards(self) -> set[int]:
        lines = self._counterpart.wildcard_lines if self._counterpart else frozenset()
        return {r.index for r in self._regions if lines.intersection(self._other_side.span(r))}

    @cached_property
    def _new_names(self) -> dict[bytes, set[int]]:
        holders = defaultdict(set)
        for definition in self._held():
            is_novel = self._counterpart and definition.name not in self._counterpart.words
            if is_novel and not definition.scope:
                holders[definition.name].add(self.holders[definition.line])
        return holders


def _touches(span: range, scopes: Iterable[range]) -> bool:
    return any(span.start <= scope.stop and scope.start <= span.stop for scope in scopes)


@dataclass(frozen=True)
class _Imports:
    sources: Sources
    scopes: dict[FileChange, Scopes]
    here: dict[str, FileChange]  # the changed files, by their paths on this side
    there: set[str]  # and their paths on the other

    def of(self, importer: Scopes, path: str) -> Iterator[Use]:
        for found in importer.outline.required_imports(path):
            file = next(filter(None, map(self.here.get, found.paths)), None)
            if file is None:
                continue
            first = self.sources.changes[file.regions.start]
            if first.kind in (Kind.ADDED, Kind.DELETED, Kind.RENAME):
                if self.there.isdisjoint(found.paths):
                    yield found.line, Providers(frozenset([first.index]))
            # What is taken from a package may as well be a module in it.
            elif (
                (module := self.scopes.get(file))
                and module.is_closed
                and not is_folder_module(file.path)
            ):
                for name, line in (
                    importer.wildcard_uses(module) if found.is_wildcard else found.names
                ):
                    if providers := module.providers(name):
                        yield line, providers
