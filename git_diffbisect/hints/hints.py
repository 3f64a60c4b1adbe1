"""All the hints, behind the interface that the search asks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from enum import Enum, auto
from functools import cache, partial

from git_diffbisect.diff import Changes, FileChange
from git_diffbisect.ecosystems.syntax import language_of
from git_diffbisect.failure import Comparison, Failure, Likeness
from git_diffbisect.hints.execution import Execution, Reach
from git_diffbisect.hints.functions import by_definition, by_function
from git_diffbisect.hints.links import Strength, Ties
from git_diffbisect.hints.mismatches import Mismatches
from git_diffbisect.hints.names import name_ties
from git_diffbisect.hints.packages import PackageEvidence
from git_diffbisect.hints.pieces import opened, split, without_moves
from git_diffbisect.hints.sources import Sources
from git_diffbisect.hints.structure import Parsing, line_links
from git_diffbisect.hints.suspicion import Evidence
from git_diffbisect.search.guide import Conflict, Guide, Mismatch, RangeCommit, Ranking
from git_diffbisect.search.preconditions import Ends
from git_diffbisect.subset import Subset
from git_diffbisect.trace import Trace


class Reading(Enum):
    """What a failure's output is used for."""

    SIGNATURES = auto()
    CLUES_ONLY = auto()  # the user has said which failure counts


class Hints(Guide):
    """Every answer depends on its arguments alone, so a replayed search gets the same ones."""

    def __init__(
        self,
        changes: Changes,
        ends: Ends,
        tests: Subset,
        scripts: Subset,
        reading: Reading,
        coverage: Trace | None,
        recency: Mapping[int, int] | None = None,
        packages: PackageEvidence | None = None,
        history: Callable[[], Sequence[RangeCommit]] = tuple,
    ) -> None:
        self._changes, self._history = changes, history
        self._tests = tests | scripts
        sources = self._sources = Sources(changes)
        reruns = [outcome.failure for outcome in ends.failures if outcome.failure]
        has_stack = any(rerun.places for rerun in reruns)
        self._full = Execution(sources.new, coverage or ends.full_trace, has_stack)
        self._base = Execution(sources.old, ends.base.trace, has_stack)
        suspected = [file for file in changes.files if Subset.span(file.regions) & ends.suspects]
        # Files that the test never loads are not parsed at all, unless they must be compiled.
        loaded = [
            file
            for file in suspected
            if max(self._full.of_file(file), self._base.of_file(file)) > Reach.UNLOADED
        ]
        compiled = list(filter(sources.is_compiled, changes.files))
        files = sorted({*loaded, *compiled}, key=lambda file: file.regions.start)
        evidence = Evidence(sources, self._base, self._full, loaded, tests, scripts, recency or {})
        self._evidence, self._packages = evidence, packages
        self._ranking = cache(self._rank)
        self._parsing = Parsing(
            sources, [*files, *(f for f in suspected if not language_of(f.path))]
        )
        moving = {e.path for f in changes.by_file(ends.suspects) for e in (f.old, f.new) if e}
        self._compare = cache(Comparison(moving, reruns))
        self._reading = reading
        self._files, self._suspects = files, ends.suspects
        self._opened = cache(partial(opened, changes))
        self._line_ties, self._views = cache(self._tie_lines), cache(self._view)
        self._ties, self._mismatches = self._relate(sources, files)
        for first, second in changes.clashes:
            self._ties.add(Conflict((first,), (second,)), Strength.CERTAIN)
        self._ties.link(link for file in files for link in self._parsing.brackets(file))
        self._of_pieces = self._ties, self._mismatches  # until a view has some
        self._guesses, self._ties_of = cache(self._guess_mismatches), cache(self._find_ties)

    def within(self, regions: Subset) -> Guide:
        return self._views(regions - self._changes.everything)

    def _view(self, pieces: Subset) -> Guide:
        """Aligning a file takes time, so only the files that a search has opened are related."""
        opened = {region.file for region in map(self._changes.__getitem__, pieces) if region.piece}
        if not opened:
            return self
        view, files = copy(self), [file for file in self._files if file in opened]
        view._of_pieces = self._relate(self._sources.in_pieces(opened), files)
        view._guesses, view._ties_of = cache(view._guess_mismatches), cache(view._find_ties)
        return view

    def _relate(self, sources: Sources, files: list[FileChange]) -> tuple[Ties, Mismatches]:
        """What names and functions say, of hunks and of pieces alike."""
        units = [unit for file in files for unit in sources.regions(file)]
        pieces = (u.index for u in units if sources.changes.whole(u.index) in self._suspects)
        ties = Ties(self._suspects | Subset.of(pieces))
        needs = dict.fromkeys(name_ties(sources, files, (self._base, self._full)))
        for need in needs:
            ties.add(need.conflict, need.strength)
        ties.associate(by_function(sources, self._evidence.active(units)))
        ties.definitions = {i: group for group in by_definition(sources, units) for i in group}
        return ties, Mismatches(sources, needs)

    def _tie_lines(self, hunk: int) -> Ties:
        ties = Ties(self._suspects)
        ties.link(line_links(self._sources, self._changes.pieces(hunk)))
        return ties

    def _find_ties(self, index: int) -> Ties:
        if (hunk := self._changes.whole(index)) == index:
            return self._ties
        return self._of_pieces[0] if self._changes[index].piece else self._line_ties(hunk)

    def compare(self, reference: Failure | None, seen: Failure | None) -> Likeness:
        if reference is None or seen is None:
            return Likeness.SAME
        if self._reading is Reading.CLUES_ONLY and not (reference.broken and seen.broken):
            return Likeness.SAME
        return self._compare(reference, seen)

    def ranking(self, failure: Failure | None, off: Subset) -> Ranking:
        return self._ranking(failure, off)

    def dependants(self, index: int) -> Iterable[int]:
        return self._ties_of(index).dependants.get(index, ())

    def prerequisites(self, index: int) -> Iterable[int]:
        return self._ties_of(index).prerequisites.get(index, ())

    def associates(self, index: int) -> Iterable[int]:
        return self._ties_of(index).associates.get(index, ())

    def whole_definition(self, index: int) -> Iterable[int]:
        return self._ties_of(index).definitions.get(index, ())

    def conflicts(self, index: int) -> Iterable[Conflict]:
        return self._ties_of(index).conflicts.get(index, ())

    def is_well_formed(self, off: Subset) -> bool:
        return not self._clash(off) and not self._parsing.broken_file(off)

    def mismatches(self, off: Subset, failure: Failure | None) -> Iterable[Mismatch]:
        return self._guesses(off, failure)

    def history(self) -> Sequence[RangeCommit]:
        return self._history()

    def only_reaches(self, caller: Subset, callee: Subset) -> bool:
        if caller <= self._tests or callee <= self._tests:
            return not callee <= self._tests
        old, new = self._sources.old, self._sources.new
        callers = self._changes.in_order(caller)
        gained = {word for region in callers for word in new.words(region) - old.words(region)}
        for region in self._changes.in_order(callee):
            function, before = new.function(region), old.function(region)
            if function and gained & set(function.path[-2:]):
                return all(new.function(other) is not function for other in callers)
            if before and self._base.is_known and self._base.lines(region.file) is not None:
                return self._base.of_function(region.file, before) is Reach.IDLE
        return False

    def changes_of_logic(self, wanted: Subset, among: Subset) -> Subset:
        return without_moves(self._changes, self._opened(wanted, among))

    def pieces(self, hunks: Subset, large: Subset) -> Subset:
        return split(self._changes, large, self._opened(hunks, hunks))

    def wholes(self, regions: Subset) -> Subset:
        return Subset.of(map(self._changes.whole, regions))

    def size(self, regions: Subset) -> int:
        return self._changes.size(regions)

    def _rank(self, failure: Failure | None, off: Subset) -> Ranking:
        ranking = self._evidence.ranking(failure, off)
        upgrades = self._packages.weights(failure, ranking.weights) if self._packages else {}
        for index, weight in upgrades.items():
            ranking.weights[index] = weight
        return ranking

    def _clash(self, off: Subset) -> Mismatch | None:
        reverted, whole = set(off), self._changes.whole
        touched = reverted.union(map(whole, reverted))  # a hunk with a piece out is not all there
        for index in off:
            for conflict in self.conflicts(index):
                is_applied = (
                    i not in touched and whole(i) not in reverted for i in conflict.applied
                )
                if reverted.issuperset(conflict.reverted) and all(is_applied):
                    return Mismatch(Subset.of(conflict.reverted), Subset.of(conflict.applied))
        return None

    def _guess_mismatches(self, off: Subset, failure: Failure | None) -> list[Mismatch]:
        if clash := self._clash(off):
            return [clash]
        if file := self._parsing.broken_file(off):
            if any(region.piece for region in self._changes.by_file(off)[file]):
                units = Subset.of(unit.index for unit in self._changes.units(file, off))
                units |= Subset.span(file.regions)
                return [Mismatch(units & off, units - off)]
            offender = self._parsing.offender(off, file)
            group = self._parsing.partners(self._changes[self._changes.whole(offender.index)])
            exact = [Mismatch(group & off, group - off)] if group & off and group - off else []
            return [*exact, *self._mismatches.of_syntax_error(off, offender)]
        has_pieces = any(self._changes[index].piece for index in off - self._changes.everything)
        mismatches = self._of_pieces[1] if has_pieces else self._mismatches
        guesses = list(mismatches.of_failure(off, failure)) if failure else []
        if has_pieces:  # what a piece needs may be open to the search only as a hunk
            guesses = [
                Mismatch(g.reverted, g.applied | self.wholes(g.applied) - off) for g in guesses
            ]
        guesses += self._packages.mismatches(off, failure) if failure and self._packages else ()
        return list(dict.fromkeys(guess for guess in guesses if guess.reverted or guess.applied))
