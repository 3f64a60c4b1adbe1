"""The tree that is being reduced, and the probing of smaller ones."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from functools import cache, lru_cache

from git_diffbisect.ecosystems.syntax import language_of
from git_diffbisect.files import File, Overlay
from git_diffbisect.probe.driver import Driver
from git_diffbisect.reduce.rounds import IsSame, Reruns, Round, Trial
from git_diffbisect.reduce.tree import Tree
from git_diffbisect.reduce.units import Lot
from git_diffbisect.search.model import Probe, Stop
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace


class StoppedError(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class Shelf:
    """The trees that probes may name just now."""

    def __init__(self, source: Mapping[str, File]) -> None:
        self.original = Tree(source, {})
        self.trees = {self.original.name: self.original}
        self.doing = "the source"

    def overlay(self, probe: Probe) -> Overlay:
        return self.trees[probe.name].overlay

    def describe(self, probe: Probe) -> str:
        files = self.trees[probe.name].files.values()
        return f"{self.doing}: {len(files):,} files, {sum(len(f.data) for f in files):,} bytes"


class Workbench:
    def __init__(
        self, driver: Driver, shelf: Shelf, is_same: IsSame, attempts: int, may_trace: bool
    ) -> None:
        self.history = [shelf.original]  # each was seen to fail, and is smaller than the last
        self.needed: set[Hashable] = set()  # units not worth trying again until the rest settles
        self._lasting: set[Hashable] = set()  # and those not worth it even then
        self.attempts: Counter[str] = Counter()
        self.accepted: Counter[str] = Counter()
        self.cache_hits = 0
        self._driver, self._shelf = driver, shelf
        self._is_same, self._attempts = is_same, attempts
        self._known = {shelf.original.name: True}
        self._may_trace = may_trace
        self._traces: dict[str, Trace] = {}

    @property
    def tree(self) -> Tree:
        return self.history[-1]

    def trace(self) -> Trace:
        """What the present tree uses. It only sorts the units: no traced run is a verdict."""
        tree = self.tree
        if self._may_trace and tree.name not in self._traces:
            self._shelf.trees, self._shelf.doing = {tree.name: tree}, "tracing"
            first = Probe(EMPTY, traced=True, name=tree.name)
            reruns, stop = self._driver.drive(
                lambda: Reruns(first, self._is_same, 1, self._attempts)
            )
            if stop:
                raise StoppedError(stop)
            trace = reruns.failures[0][1].trace if reruns.failures else None
            self._traces[tree.name] = trace or Trace()
            self._may_trace = trace is not None
        return self._traces.get(tree.name) or Trace()

    def shed(self, name: str, lot: Lot, *, clean: bool = False, enough: float = 1.0) -> bool:
        """Whether anything went. It leaves off once the share `enough` of the tree has gone."""
        start = self.tree
        needed = self._lasting if lot.is_lasting else self.needed
        units = [unit for unit in lot.units if unit.key not in needed]

        @cache
        def candidate(dropped: Subset) -> Tree | None:
            edits = lot.remove([units[number] for number in dropped])
            if not all(_still_parses(path, start.files.get(path), edits[path]) for path in edits):
                return None
            tree = start.edited(edits)
            return self._shelf.trees.setdefault(tree.name, tree)

        def is_enough(dropped: Subset) -> bool:
            tree = candidate(dropped) if enough < 1 else None
            return bool(tree and tree.size <= (1 - enough) * start.size)

        self._shelf.trees, self._shelf.doing = {}, name
        trial = Trial(candidate, self._is_same, self._known, self._attempts, clean)
        played = self._play(name, lambda: Round(trial, len(units), lot.need, is_enough))
        needed.update(units[number].key for number in played.shedding.needed)
        return self.tree is not start

    def _play(self, name: str, new_round: Callable[[], Round]) -> Round:
        played, stop = self._driver.drive(new_round)
        self._known |= played.learned
        self.attempts[name] += len(played.learned)
        self.cache_hits += played.cache_hits
        for tree in played.accepted:
            if tree.size < self.tree.size:
                self.history.append(tree)
                self.accepted[name] += 1
        if stop:
            raise StoppedError(stop)
        return played


@lru_cache(maxsize=4096)
def _parses(path: str, file: File | None) -> bool:
    language = language_of(path)
    return not (language and file) or language.parses(file.data)


def _still_parses(path: str, before: File | None, after: File | None) -> bool:
    return _parses(path, after) or not _parses(path, before)
