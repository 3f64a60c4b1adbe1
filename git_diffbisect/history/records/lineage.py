"""Which commits changed a path, under its present name or an earlier one."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from git_diffbisect.history.commits import BUFFERED, History

# Comparing trees along a few paths takes a third of the time of comparing them whole.
MAX_PATHSPECS = 50
# Few enough that going over them again for a name found among them costs little.
COMMITS_AT_A_TIME = 4_000
MIN_COMMITS_PER_PROCESS = 500

_DIFF = ("--literal-pathspecs", "diff-tree", "--stdin", "-r", "-z", "--name-status")
_ENTRY = re.compile(r"\w+ \w+\n|R\d+\0([^\0]*)\0([^\0]*)\0|(\w)\0([^\0]*)\0")

_Change = tuple[int, str, str, str]  # the commit, git's status letter, the old and the new path


def enclosing(path: str) -> Iterator[str]:
    """The path and each folder above it, up to the root, which is ''."""
    yield path
    while path:
        path = path.rpartition("/")[0]
        yield path


class Lineage:
    """The changes and renames of some files and folders, read for all of them together."""

    def __init__(self, history: History, paths: Collection[str]) -> None:
        self._history = history
        self._empty_tree = history.repository.text("hash-object", "-t", "tree", "--stdin")
        self._followed = set(paths)
        self._sees_all = len(paths) > MAX_PATHSPECS or "" in paths
        self.changers: dict[str, set[int]] = defaultdict(set)
        self._unexplained: dict[str, set[int]] = defaultdict(set)  # additions, or renames
        self._examined: set[int] = set()
        self._renames: dict[str, set[tuple[int, str]]] = defaultdict(set)  # by new name
        self._read()
        self._bits, self._masks = history.descent(
            {age for renames in self._renames.values() for age, _ in renames}
        )
        self._below: dict[str, list[str]] = defaultdict(list)
        for name in self.changers:
            for folder in enclosing(name):
                self._below[folder].append(name)

    def trace(self, path: str, events: Mapping[str, set[int]]) -> set[tuple[int, str]]:
        """Return the (commit, name) pairs among `events` that concern this file or folder.

        An old name stops counting in the rename's descendants, where it is another file's. It
        still counts on a branch that ran beside the rename.
        """
        found: set[tuple[int, str]] = set()
        pending = [(name, 0) for name in {path, *self._below.get(path, ())}]
        seen: set[tuple[int, str]] = set()
        while pending:
            name, rename = pending.pop()
            found.update(
                (age, name) for age in events.get(name, ()) if self._is_before(age, rename)
            )
            for age, old in self._renames.get(name, set()) - seen:
                if self._is_before(age, rename):
                    seen.add((age, old))
                    pending.append((old, self._bits[age]))
        return found

    def _is_before(self, age: int, rename: int) -> bool:
        return not self._masks[age] & rename

    def _read(self) -> None:
        history = self._history
        ages = [
            age
            for age, parents in enumerate(history.parents)
            if len(parents) < 2 and age not in history.cut_off
        ]
        step = len(ages) + 1 if self._sees_all else COMMITS_AT_A_TIME
        for start in range(0, len(ages), step):
            self._scan(ages[start : start + step], self._followed)
            while renames := self._new_renames():
                names = {old for _, old in renames}
                self._followed |= names
                if not self._sees_all:
                    bits, masks = history.descent({age for age, _ in renames})
                    every = sum(bits.values())
                    self._scan([age for age in ages[: start + step] if masks[age] != every], names)

    def _scan(self, ages: Sequence[int], names: Collection[str]) -> None:
        is_limited = not self._sees_all and len(names) <= MAX_PATHSPECS
        for age, status, _, path in self._changes(ages, "--", *(names if is_limited else ())):
            self.changers[path].add(age)
            if status == "A":
                self._unexplained[path].add(age)

    def _new_renames(self) -> set[tuple[int, str]]:
        """Look for renames only in commits that added a followed name, for it is slow."""
        names = [name for name in self._unexplained if self._followed.intersection(enclosing(name))]
        additions = {(age, name) for name in names for age in self._unexplained.pop(name)}
        ages = {age for age, _ in additions} - self._examined
        self._examined |= ages
        for age, _, old, new in self._changes(sorted(ages), "-M", "--diff-filter=R"):
            self._renames[new].add((age, old))
        return {
            (age, old)
            for name in names
            for age, old in self._renames.get(name, ())
            if (age, name) in additions
        }

    def _changes(self, ages: Sequence[int], *options: str) -> Iterator[_Change]:
        size = max(MIN_COMMITS_PER_PROCESS, -(-len(ages) // min(os.cpu_count() or 1, 8)))
        shares = [ages[start : start + size] for start in range(0, len(ages), size)]
        with ThreadPoolExecutor(8) as pool:
            return chain.from_iterable(pool.map(lambda some: self._diff(some, options), shares))

    def _diff(self, ages: Sequence[int], options: Sequence[str]) -> list[_Change]:
        # Given trees, git does not have to read the commits a second time.
        trees, parents = self._history.trees, self._history.parents
        request = "".join(
            f"{trees[parents[age][0]] if parents[age] else self._empty_tree} {trees[age]}\n"
            for age in ages
        )
        output = self._history.repository.run(
            *_DIFF, "--ignore-submodules=none", *options, stdin=request.encode(), env=BUFFERED
        )
        changes = []
        place = -1
        for old, new, status, path in _ENTRY.findall(os.fsdecode(output)):
            if new or path:
                changes.append((ages[place], status or "R", old or path, new or path))
            else:
                place += 1
        return changes
