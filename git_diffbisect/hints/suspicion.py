"""How likely each region is to be the culprit. Every number here is a factor on its odds."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial

from git_diffbisect.diff import Changes, FileChange, Kind, Region
from git_diffbisect.ecosystems.syntax import Language, is_tool_file, language_of
from git_diffbisect.failure import Failure
from git_diffbisect.git import GitError
from git_diffbisect.hints.clues import affinities, in_same_function, positions, terms
from git_diffbisect.hints.data_files import DataFiles
from git_diffbisect.hints.execution import Execution, Reach
from git_diffbisect.hints.sources import Sources, module_name, words_in
from git_diffbisect.search.guide import Ranking
from git_diffbisect.subset import Subset

_BY_REACH = {
    Reach.RAN: 1.0,
    Reach.IMPORTED: 0.2,
    Reach.UNKNOWN: 0.1,
    Reach.DECLARED: 0.01,
    Reach.IDLE: 0.005,
    Reach.UNLOADED: 0.001,
}
# However many regions did not run, together they get at most this much beside those that did.
_MAX_SHARE = {Reach.UNKNOWN: 0.1, Reach.DECLARED: 0.02, Reach.IDLE: 0.02, Reach.UNLOADED: 0.01}
_COSMETIC = 0.002
_PROSE = 0.02
_IMPORTS = 0.05
_MOVE = 0.02
_TEST = 0.001
_SCRIPT = 0.3
_SIZE_EXPONENT = 0.25
_ON_FAILING_LINE = (6.0, 2.0)  # the innermost, and any other
_IN_FAILING_FUNCTION = (3.0, 1.5)
_NAMED_BY_ERROR = 50.0
_TURNS_THE_PATH = 3.0
_SAME_WORDS = 12.0
_SAME_PLACE_NAME = 6.0

_PROSE_PATH = re.compile(
    r"\.(md|rst|adoc|map)$|(^|/)(docs?/|\.github/|README|CHANGE|LICEN[CS]E|AUTHORS)"
)
_LAYOUT = re.compile(rb"->|[\s,:;()\\]")
_SETTING = re.compile(rb"(?:-D|\b)([A-Z][A-Z\d]*_[A-Z\d_]+)")
_TEST_CONTEXT = 12  # lines above the failing one


@dataclass(frozen=True, eq=False)
class Suspicion(Ranking):
    changes: Changes
    weights: list[float]
    recency: Mapping[int, int]  # of the commit that wrote a region, in a range
    line_weight: Callable[[Region], float]  # a factor on its hunk's
    piece_weights: Callable[[FileChange], Mapping[int, float]]  # of a file's aligned pieces

    def weight(self, index: int) -> float:
        if index < len(self.weights):
            return self.weights[index]
        if (region := self.changes[index]).piece:
            return self.piece_weights(region.file)[index]
        return self.weights[self.changes.whole(index)] * self.line_weight(region)

    def order(self, regions: Iterable[int]) -> list[int]:
        # Among equals the newest commit goes first: what is left is then an older commit's tree.
        return sorted(regions, key=lambda i: (-self.weight(i), -self.recency.get(i, 0), i))


@dataclass(eq=False)
class Evidence:
    sources: Sources
    base: Execution
    full: Execution
    files: list[FileChange]  # those that the test may have used
    tests: Subset
    scripts: Subset
    recency: Mapping[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._regions = [r for file in self.files for r in self.sources.regions(file)]
        self._lines_in_full = cache(self._read_lines)
        self._shape = cache(self._shape_of)
        self._reach_of_data = cache(DataFiles(self.base, self.full).reach)

    def ranking(self, failure: Failure | None, off: Subset) -> Suspicion:
        changes = self.sources.changes
        reaches = [Reach.UNLOADED] * len(changes.regions)
        weights = [_BY_REACH[Reach.UNLOADED]] * len(changes.regions)
        for region in self._regions:
            reach = reaches[region.index] = self._reach(region, is_hidden=bool(off))
            weights[region.index] = _BY_REACH[reach] * self._shape(region)
        live = [region for region in self._regions if reaches[region.index] >= Reach.UNKNOWN]
        factors = [*self._path_turns(live), *self._mentions(failure, off, live)]
        for index, factor in factors:
            weights[changes.whole(index)] *= factor
        _cap(weights, reaches)
        for index in self._settings_at_fault(failure) if failure else ():
            weights[index] *= _NAMED_BY_ERROR
        for regions, factor in ((self.tests, _TEST), (self.scripts - self.tests, _SCRIPT)):
            for index in regions:
                weights[index] *= factor
        of_pieces = cache(partial(self._weigh_pieces, failure, off))
        return Suspicion(changes, weights, self.recency, cache(self._line_weight), of_pieces)

    def active(self, regions: Iterable[Region]) -> list[Region]:
        """Those that change code which the test may have run, on either side."""
        return [
            region
            for region in regions
            if self._shape(region) > _COSMETIC
            and max(self.full.of(region), self.base.of(region)) >= Reach.UNKNOWN
        ]

    def _line_weight(self, line: Region) -> float:
        return _BY_REACH[self._reach(line, is_hidden=False)] * self._shape(line)

    def _weigh_pieces(
        self, failure: Failure | None, off: Subset, file: FileChange
    ) -> dict[int, float]:
        """Weigh pieces without their hunks, which may pair lines that have nothing in common."""
        changes = self.sources.changes
        pieces = changes.aligned(file) or []
        reaches = {piece: self._reach(piece, is_hidden=bool(off)) for piece in pieces}
        weights = {p.index: _BY_REACH[reach] * self._shape(p) for p, reach in reaches.items()}
        live = [piece for piece in pieces if reaches[piece] >= Reach.UNKNOWN]
        for index, factor in self._mentions(failure, off, live):
            if index in weights:
                weights[index] *= factor
        return {i: w * (_TEST if changes.whole(i) in self.tests else 1) for i, w in weights.items()}

    def _reach(self, region: Region, is_hidden: bool) -> Reach:
        """A failure that an earlier one hid lies in code that only base got to."""
        if not (language_of(region.path) or self.full.lines(region.file)):
            return self._reach_of_data(region.file)
        new, old = self.full.of(region), self.base.of(region)
        has_new, has_old = (
            bool(side.code_lines(region)) for side in (self.full.side, self.base.side)
        )
        if not self.base.is_known and not has_new and region.file.new:
            return self._reach_of_gap(region, self.full)
        if region.kind is not Kind.REGION or not self.full.is_known:
            return max(new, old) if self.base.is_known else new
        if not has_old:
            return max(new, self._reach_of_gap(region, self.base)) if is_hidden else new
        if is_hidden:
            return max(new, old) if has_new else old
        if not self.base.is_known:
            return new
        # What was removed matters only if full came by the place.
        removed = min(old, self._reach_of_gap(region, self.full))
        return max(new, removed) if has_new else removed

    def _reach_of_gap(self, region: Region, execution: Execution) -> Reach:
        if execution.lines(region.file) is None:
            return execution.of_file(region.file)
        function = execution.side.function(region)
        return execution.of_function(region.file, function) if function else Reach.IMPORTED

    def _shape_of(self, region: Region) -> float:
        language = language_of(region.path)
        is_types = language and region.path.endswith(language.declaration_suffixes)
        is_opened = not language and self._reach_of_data(region.file) is Reach.RAN
        if is_types or (_PROSE_PATH.search(region.path) and not is_opened):
            return _PROSE
        if region.piece and region.piece.is_move:
            return _MOVE
        sides = (self.sources.old, self.sources.new)
        outlines = [side.outline(region.file) for side in sides]
        if not any(outlines):
            return 1.0
        old, new = (_essence(side.code(region), language) for side in sides)
        if region.kind is Kind.REGION and old == new and not region.piece:
            return _COSMETIC
        lines = [side.code_lines(region) for side in sides]
        imports = (outline.import_lines if outline else frozenset() for outline in outlines)
        if (
            region.kind is Kind.REGION
            and any(lines)
            and all(map(frozenset.issuperset, imports, lines))
        ):
            return _IMPORTS
        return float(max(1, *map(len, lines)) ** _SIZE_EXPONENT)

    def _path_turns(self, live: list[Region]) -> Iterable[tuple[int, float]]:
        """Regions after which the test took another way through unchanged code than on base."""
        for region in live:
            new, old = self.full.lines(region.file), self.base.lines(region.file)
            function = new and old and self.sources.new.function(region)
            if not new or not old or not function:
                continue
            following = region.index + 1
            stop = function.lines.stop
            if following in region.file.regions:
                stop = min(stop, self.sources.changes[following].new.start)
            shift = region.old.stop - region.new.stop
            if any((n + 1 in new) != (n + 1 + shift in old) for n in range(region.new.stop, stop)):
                yield region.index, _TURNS_THE_PATH

    def _mentions(
        self, failure: Failure | None, off: Subset, live: list[Region]
    ) -> Iterable[tuple[int, float]]:
        if failure is None or failure.is_silent:
            return
        boosts: dict[int, float] = defaultdict(lambda: 1.0)
        for depth, position in enumerate(positions(self.sources, off, failure.places)):
            if pieces := [r for r in live if r.piece and r.file is position.file]:
                inside = next((piece for piece in pieces if position.line in piece.new), None)
                position = replace(position, inside=inside, units=pieces)
            for region in in_same_function(self.sources, position):
                factors = _ON_FAILING_LINE if region is position.inside else _IN_FAILING_FUNCTION
                boosts[region.index] = max(boosts[region.index], factors[bool(depth)])
        yield from boosts.items()
        names = {
            word.encode() for name in failure.names[:1] for word in re.findall(r"\w+", name)[-1:]
        }
        wanted = terms(failure.excerpt.encode(errors="replace") + self._test_source(failure))
        changed, places = {}, {}
        for region in live:
            old, new = self.sources.old.words(region), self.sources.new.words(region)
            changed[region.index] = terms(b" ".join(old | new))
            places[region.index] = terms(self._place_name(region))
            if failure.broken and names & (old ^ new | {_stem(region)}):
                yield region.index, _NAMED_BY_ERROR
        for documents, factor in ((changed, _SAME_WORDS), (places, _SAME_PLACE_NAME)):
            yield from ((i, factor**score) for i, score in affinities(wanted, documents).items())

    def _place_name(self, region: Region) -> bytes:
        outline = self.sources.new.outline(region.file)
        block = outline and region.kind is Kind.REGION and outline.block_at(region.new.start)
        path = region.path.rpartition(".")[0].encode(errors="replace")
        return b" ".join([path, *(block.path if block else ())])

    def _settings_at_fault(self, failure: Failure) -> Iterator[int]:
        """Hunks in which no line ever runs, but which the failure points to.

        They are those of a file that it names with no line, such as a header, and those of a build
        file that gain or lose a macro or a variable which the failing file reads.
        """
        named = {place.path for place in failure.places if not place.line}
        paths = {place.path for place in failure.places[-1:]}
        read = words_in(line for path in paths for line in self._lines_in_full(path))
        for region in self._regions:
            texts = self.sources.changes.text(region) if is_tool_file(region.path) else ([], [])
            old, new = (set(_SETTING.findall(b"".join(lines))) for lines in texts)
            if region.path in named or read & (old ^ new):
                yield region.index

    def _test_source(self, failure: Failure) -> bytes:
        """The lines that lead up to the outermost failing one."""
        return b"".join(
            b"\n".join(self._lines_in_full(at.path)[max(at.line - _TEST_CONTEXT, 0) : at.line])
            for at in failure.places[-1:]
        )

    def _read_lines(self, path: str) -> list[bytes]:
        changes = self.sources.changes
        with suppress(GitError):  # only other candidates may have this file
            blob = changes.repository.run("cat-file", "blob", f"{changes.sides.full_tree}:{path}")
            return blob.split(b"\n")
        return []


def _stem(region: Region) -> bytes:
    return b"" if region.kind is Kind.REGION else module_name(region.path)


def _essence(code: list[bytes], language: Language | None) -> bytes:
    """Code less its layout and quoting style. The first line's indent may be more than layout."""
    text = _LAYOUT.sub(b"", b"".join(code)).replace(b"'", b'"')
    first = next((line for line in code if line.strip()), b"")
    indent = len(first) - len(first.lstrip()) if language and language.indented_block else 0
    return b" " * indent + text


def _cap(weights: list[float], reaches: list[Reach]) -> None:
    totals: dict[Reach, float] = defaultdict(float)
    for weight, reach in zip(weights, reaches, strict=True):
        totals[reach] += weight
    ran = totals[Reach.RAN] + totals[Reach.IMPORTED]
    scales = {
        reach: share * ran / totals[reach]
        for reach, share in _MAX_SHARE.items()
        if ran and totals[reach] > share * ran
    }
    for index, reach in enumerate(reaches):
        weights[index] *= scales.get(reach, 1.0)
