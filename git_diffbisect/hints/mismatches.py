"""From a build error, guess which reverted region an applied one needs, or the reverse."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from git_diffbisect.diff import FileChange, Kind, Region
from git_diffbisect.ecosystems.outline import WORD
from git_diffbisect.ecosystems.symbols import symbols_of
from git_diffbisect.ecosystems.syntax import language_of
from git_diffbisect.failure import Failure
from git_diffbisect.failure.model import Place
from git_diffbisect.hints.clues import (
    Position,
    in_same_function,
    in_same_statement,
    locate,
    positions,
)
from git_diffbisect.hints.links import Tie
from git_diffbisect.hints.sources import Sources, module_name, words_in
from git_diffbisect.search.guide import Mismatch
from git_diffbisect.subset import Subset

_MAX_MENTIONS = 200  # a name in more regions than this singles out none


class Mismatches:
    """Each method yields its guesses from the narrowest to the widest."""

    def __init__(self, sources: Sources, needs: Iterable[Tie]) -> None:
        self._sources, self._words = sources, cache(self._words_of)
        self._needs: dict[bytes, list[Tie]] = defaultdict(list)
        for need in needs:
            self._needs[need.name].append(need)

    def of_syntax_error(self, off: Subset, offender: Region) -> Iterator[Mismatch]:
        """Pair the offender with ever more of its neighbours, beginning with the one after it."""
        units = locate(self._sources, off, offender.file, 0).units
        place = units.index(offender) if offender in units else 0
        distances = {unit: abs(number - place - 0.1) for number, unit in enumerate(units)}
        applied = sorted((u for u in units if u.index not in off), key=distances.__getitem__)
        count = 1
        while count < 2 * len(applied):
            yield _mismatch_among(off, [offender, *applied[:count]])
            count *= 2

    def of_failure(self, off: Subset, failure: Failure) -> Iterator[Mismatch]:
        """A compiler lists all its errors at once. The first is read alone, and then all are."""
        places = positions(self._sources, off, failure.places)
        names = self._identifiers(failure.names)
        first = next((fault for fault in failure.faults if fault.unbuilt), None)
        if first:
            frames = [Place(f.path, f.line) for f in reversed(first.frames) if f.in_project]
            own, near = self._identifiers(first.names), positions(self._sources, off, frames)
        else:
            own, near = names[:1], places
        written = self._words_at(off, near[0]) if near else frozenset()
        yield self._by_needs(off, own, written, near)
        yield from self._by_names(off, set(own[:1]), near)
        yield from self._by_names(off, set(names), places)
        functions = [in_same_function(self._sources, place) for place in places]
        yield _mismatch_among(off, [region for regions in functions[:1] for region in regions])
        yield _mismatch_among(off, [region for regions in functions for region in regions])
        # An error about types may name nothing that is defined on a changed line.
        yield from self._by_names(off, set(written), near)
        yield _mismatch_among(off, [unit for place in near for unit in place.units])

    def _by_needs(
        self, off: Subset, names: list[bytes], written: frozenset[bytes], places: list[Position]
    ) -> Mismatch:
        """Of the needs that the candidate does not meet, those that fit the error best."""
        reverted = {*off, *map(self._sources.changes.whole, off)}
        inside = {place.inside.index for place in places if place.inside}
        at_error = places[0].inside if places else None
        unmet: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for name in written.union(names):
            for need in self._needs.get(name, ()):
                conflict = need.conflict
                members = {*conflict.reverted, *conflict.applied}
                is_unmet = reverted.issuperset(conflict.reverted) and reverted.isdisjoint(
                    conflict.applied
                )
                if is_unmet and (name in names or not inside.isdisjoint(members)):
                    is_here = bool(at_error and at_error.index in members)
                    fit = (
                        is_here and name in names,
                        is_here,
                        len(inside & members),
                        name in names[:1],
                    )
                    unmet[*fit, need.strength] += members
        together = Subset.of(unmet[max(unmet)] if unmet else ())
        return Mismatch(together & off, together - off)

    def _words_at(self, off: Subset, position: Position) -> frozenset[bytes]:
        """Those of the error's line, or of the whole region if it is a reverted one."""
        if position.inside and position.inside.index in off:
            return self._sources.old.words(position.inside)
        outline = self._sources.new.outline(position.file)
        return words_in(outline.code[position.line : position.line + 1] if outline else [])

    def _identifiers(self, names: Iterable[str]) -> list[bytes]:
        return list(filter(None, map(self._identifier, names)))

    def _identifier(self, name: str) -> bytes:
        if "/" in name or name in self._sources.by_path:
            return module_name(name)
        return b"".join(WORD.findall(name.encode(errors="replace"))[-1:])

    def _by_names(
        self, off: Subset, names: set[bytes], places: list[Position]
    ) -> Iterator[Mismatch]:
        mentions = self._mentioning(off, names)
        if len(mentions) > _MAX_MENTIONS:
            return
        files = {place.file for place in places}
        at_error = [p.inside for p in places if p.inside in mentions and p.inside]
        if places and not at_error:
            at_error = in_same_statement(self._sources, places[0])
        definers = [region for region in mentions if self._withholds(off, region, names)]
        definers = definers or self._headers(names)
        # With none withheld, the error may be that the wrong one of two is in force.
        definers = definers or [r for r in mentions if self._defines(r, names, r.index not in off)]
        if places:  # prefer those in the file of the first error, and then in its function
            definers = [r for r in definers if r.file is places[0].file] or definers
            function = in_same_function(self._sources, places[0])
            definers = [r for r in function if r in definers] or definers
        narrow = _mismatch_among(off, at_error + definers)
        near = _mismatch_among(off, [r for r in mentions if r.file in files] + definers)
        wide = _mismatch_among(off, mentions)
        yield Mismatch(
            narrow.reverted or near.reverted or wide.reverted,
            narrow.applied or near.applied or wide.applied,
        )
        yield from (near, wide)

    def _mentioning(self, off: Subset, names: set[bytes]) -> list[Region]:
        files = {file for name in names for file in self._by_word.get(name, ())}
        ordered = sorted(files, key=lambda file: file.regions.start)
        units = (unit for file in ordered for unit in self._sources.units(file, off))
        return [unit for unit in units if not names.isdisjoint(self._words(unit))]

    def _headers(self, names: set[bytes]) -> list[Region]:
        """The hunks that change the parameters of what is called by one of the names."""
        changes = self._sources.changes
        found: list[Region] = []
        for file in changes.files if names else ():
            content = changes.content(file.new) if language_of(file.path) else b""
            is_named = any(name in content for name in names)
            outline = is_named and self._sources.new.outline(file)
            for block in outline.blocks if outline else ():
                if block.is_function and not names.isdisjoint((block.name, block.called_as)):
                    found += (
                        region
                        for region in self._sources.regions(file)
                        if block.lines.start < region.new.stop
                        and region.new.start < block.body.start
                    )
        return found

    def _withholds(self, off: Subset, region: Region, names: set[bytes]) -> bool:
        """Whether the side of the region that the candidate lacks defines one of the names."""
        return self._defines(region, names, in_full=region.index in off)

    def _defines(self, region: Region, names: set[bytes], in_full: bool) -> bool:
        side = self._sources.new if in_full else self._sources.old
        entry, outline = side.entry(region.file), side.outline(region.file)
        if entry and region.kind is not Kind.REGION and module_name(entry.path) in names:
            return True
        span, definitions = side.span(region), symbols_of(outline).by_name if outline else {}
        return any(symbol.line in span for name in names for symbol in definitions.get(name, ()))

    def _words_of(self, region: Region) -> frozenset[bytes]:
        removed, added = self._sources.changes.text(region)
        entries = (
            () if region.kind in (Kind.REGION, Kind.MODE) else (region.file.old, region.file.new)
        )
        return words_in(removed + added) | {module_name(entry.path) for entry in entries if entry}

    @cached_property
    def _by_word(self) -> dict[bytes, set[FileChange]]:
        index = defaultdict(set)
        for file in self._sources.changes.files:
            for word in frozenset[bytes]().union(*map(self._words, self._sources.regions(file))):
                index[word].add(file)
        return index


def _mismatch_among(off: Subset, regions: Iterable[Region]) -> Mismatch:
    together = Subset.of(region.index for region in regions)
    return Mismatch(together & off, together - off)
