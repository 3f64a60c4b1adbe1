"""The tree that is being reduced, and the probing of smaller ones."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

from git_diffbisect.ecosystems.syntax import language_of
from git_diffbisect.files import File, Overlay
from git_diffbisect.probe.driver import Driver
from git_diffbisect.reduce.failure import IsSame, RepeatedRuns
from git_diffbisect.reduce.shedding import Shedding
from git_diffbisect.reduce.units import UnitGroup
from git_diffbisect.search.model import Probe, Steps, Stop
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace


class ReductionStoppedError(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop


@dataclass(frozen=True, eq=False)
class Tree:
    """A project at some stage of its reduction."""

    source: Mapping[str, File]
    overlay: Overlay  # all that has been done to the source
    digest: int = 0  # equal for equal files, by whatever edits they came about

    @cached_property
    def files(self) -> dict[str, File]:
        return {path: file for path, file in {**self.source, **self.overlay}.items() if file}

    @property
    def name(self) -> str:
        return f"{self.digest:x}"

    @cached_property
    def size(self) -> int:
        """Every step makes this smaller, so a reduction ends."""
        return sum(len(file.data) + 1 for file in self.files.values())

    def edited(self, edits: Overlay) -> "Tree":
        digest = self.digest
        for path, file in edits.items():
            digest ^= _digest(path, self.files.get(path)) ^ _digest(path, file)
        return Tree(self.source, {**self.overlay, **edits}, digest)


class CurrentTrees:
    """The trees of the present step. A probe holds only the name of its tree."""

    def __init__(self, source: Mapping[str, File]) -> None:
        self.original = Tree(source, {})
        self.trees = {self.original.name: self.original}
        self.doing = "the source"

    def overlay(self, probe: Probe) -> Overlay:
        return self.trees[probe.name].overlay

    def describe(self, probe: Probe) -> str:
        files = self.trees[probe.name].files.values()
        return f"{self.doing}: {len(files):,} files, {sum(len(f.data) for f in files):,} bytes"


class Shrinker:
    """Holds the smallest tree that has failed so far, and tries smaller ones."""

    def __init__(
        self, driver: Driver, current: CurrentTrees, is_same: IsSame, attempts: int, may_trace: bool
    ) -> None:
        self.history = [current.original]  # each was seen to fail, and is smaller than the last
        self.needed: set[Hashable] = set()  # keys of units to skip until all passes have settled
        self._lasting: set[Hashable] = set()  # keys of units to skip even then
        self.attempts: Counter[str] = Counter()
        self.accepted: Counter[str] = Counter()
        self.cache_hits = 0
        self._driver, self._current = driver, current
        self._is_same, self._attempts = is_same, attempts
        self._known = {current.original.name: True}
        self._may_trace = may_trace
        self._traces: dict[str, Trace] = {}

    @property
    def tree(self) -> Tree:
        return self.history[-1]

    def trace(self) -> Trace:
        """What the present tree uses. This only orders the units, and is never a verdict."""
        tree = self.tree
        if self._may_trace and tree.name not in self._traces:
            self._current.trees, self._current.doing = {tree.name: tree}, "tracing"
            reruns, stop = self._driver.drive(
                lambda: RepeatedRuns(tree.name, self._is_same, 1, self._attempts, traced=True)
            )
            if stop:
                raise ReductionStoppedError(stop)
            trace = reruns.failures[0].outcome.trace if reruns.failures else None
            self._traces[tree.name] = trace or Trace()
            self._may_trace = trace is not None
        return self._traces.get(tree.name) or Trace()

    def remove(
        self, name: str, group: UnitGroup, *, clean: bool = False, enough: float = 1.0
    ) -> bool:
        """Remove the units that the failure does not need, and say whether there were any.

        `name` is the pass. It stops early once the share `enough` of the tree has gone.
        """
        start = self.tree
        needed = self._lasting if group.is_lasting else self.needed
        units = [unit for unit in group.units if unit.key not in needed]

        @cache
        def candidate(dropped: Subset) -> Tree | None:
            edits = group.remove([units[number] for number in dropped])
            if not all(_still_parses(path, start.files.get(path), edits[path]) for path in edits):
                return None
            tree = start.edited(edits)
            return self._current.trees.setdefault(tree.name, tree)

        def is_enough(dropped: Subset) -> bool:
            tree = candidate(dropped) if enough < 1 else None
            return bool(tree and tree.size <= (1 - enough) * start.size)

        self._current.trees, self._current.doing = {}, name
        tried, stop = self._driver.drive(
            lambda: _Round(
                len(units),
                group.need,
                candidate,
                is_enough,
                self._is_same,
                self._known,
                self._attempts,
                clean,
            )
        )
        self._known |= tried.learned
        self.attempts[name] += len(tried.learned)
        self.cache_hits += tried.cache_hits
        for tree in tried.accepted:
            if tree.size < self.tree.size:
                self.history.append(tree)
                self.accepted[name] += 1
        if stop:
            raise ReductionStoppedError(stop)
        needed.update(units[number].key for number in tried.needed)
        return self.tree is not start


@dataclass
class _Round:
    """The search within one group of units. It changes nothing outside, so --jobs can replay it."""

    count: int
    need: float
    candidate: Callable[[Subset], Tree | None]  # None if the tree is sure not to parse
    is_enough: Callable[[Subset], bool]
    is_same: IsSame
    known: Mapping[str, bool]  # whether each tree of the earlier rounds failed, by its name
    attempts: int  # a flaky failure gets several chances to show
    clean: bool
    learned: dict[str, bool] = field(default_factory=dict)
    accepted: list[Tree] = field(default_factory=list)
    needed: list[int] = field(default_factory=list)
    cache_hits: int = 0

    def steps(self) -> Steps[None]:
        shedding = Shedding(self.count, self._holds, self.need, self.is_enough, needed=self.needed)
        return shedding.steps()

    def _holds(self, dropped: Subset, chance: float) -> Steps[bool]:
        tree = self.candidate(dropped)
        if tree is None:
            return False
        holds = self.learned.get(tree.name, self.known.get(tree.name))
        if holds is None:
            holds = False
            for attempt in range(self.attempts):
                probe = Probe(EMPTY, attempt, False, self.clean, tree.name, pass_chance=1 - chance)
                if holds := self.is_same((yield probe)):
                    break
            self.learned[tree.name] = holds
        else:
            self.cache_hits += 1
        if holds:
            self.accepted.append(tree)
        return holds


@lru_cache(maxsize=2**14)
def _digest(path: str, file: File | None) -> int:
    if file is None:
        return 0
    return int.from_bytes(hashlib.sha256(os.fsencode(path) + b"\0" + file.data).digest()[:16])


@lru_cache(maxsize=4096)
def _parses(path: str, file: File | None) -> bool:
    language = language_of(path)
    return not (language and file) or language.parses(file.data)


def _still_parses(path: str, before: File | None, after: File | None) -> bool:
    return _parses(path, after) or not _parses(path, before)
