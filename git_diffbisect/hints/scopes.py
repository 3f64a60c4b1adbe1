"""Which regions provide the names that one side of a file uses."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from git_diffbisect.diff import FileChange, Region
from git_diffbisect.ecosystems.outline import Definition, Outline
from git_diffbisect.hints.execution import Execution
from git_diffbisect.hints.sources import Sources

_MEMBER = re.compile(rb"\b(\w+)\.(?=(\w+))")


@dataclass(frozen=True)
class Providers:
    """The regions whose text defines a name, on the side of its use and on the other."""

    own: frozenset[int]
    other: frozenset[int] = frozenset()


Use = tuple[int, Providers]  # with its line


class Scopes:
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

    def starred(self, module: "Scopes") -> Iterator[tuple[bytes, int]]:
        """The uses of names that can only have come by `from module import *`."""
        return self.uses(module._changing - self._definitions.keys() - self._others.keys())

    def member_uses(self, modules: Mapping[bytes, "Scopes"]) -> Iterator[Use]:
        """Of `self.name` and `module.name`, where the other side has never heard of the name."""
        for line in sorted(self.ran & self.holders.keys()) if self._counterpart else ():
            for owner, name in _MEMBER.findall(self.outline.code[line]):
                scopes = self if owner == self.outline.language.self_name else modules.get(owner)
                if scopes and (holders := scopes._novelties.get(name)):
                    yield line, Providers(frozenset(holders))

    def uses(self, names: set[bytes]) -> Iterator[tuple[bytes, int]]:
        is_lazy = any(outline.has_lazy_annotations for outline in self._outlines)
        return self.outline.uses(names, sorted(self.ran), annotations=not is_lazy)

    def providers(self, name: bytes, line: int = -1) -> Providers | None:
        """For a use on this line, or from outside. None if an unchanged line will do."""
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
            others |= self._other_stars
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
    def _other_stars(self) -> set[int]:
        lines = self._counterpart.wildcard_lines if self._counterpart else frozenset()
        return {r.index for r in self._regions if lines.intersection(self._other_side.span(r))}

    @cached_property
    def _novelties(self) -> dict[bytes, set[int]]:
        holders = defaultdict(set)
        for definition in self._held():
            is_novel = self._counterpart and definition.name not in self._counterpart.words
            if is_novel and not definition.scope:
                holders[definition.name].add(self.holders[definition.line])
        return holders


def _touches(span: range, scopes: Iterable[range]) -> bool:
    return any(span.start <= scope.stop and scope.start <= span.stop for scope in scopes)
