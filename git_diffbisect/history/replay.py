"""Replay a range's commits from base, keeping a writer on every line of every changed file.

`git blame` needs a process for each file, and cannot tell who removed a line. This reads the
diffs of the whole range with two runs of git.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from git_diffbisect.diff import Changes, Kind
from git_diffbisect.files import Entry
from git_diffbisect.git.trees import (
    BARE_HUNKS,
    DIFF_TREE,
    MAX_TEXT_BYTES,
    FilePair,
    LineRanges,
    parse_hunks,
    parse_raw_diffs,
    path_of,
)

# A writer is a commit's rank in the range, from 1 for the oldest.
NOBODY = 0  # the line is as in base
OUTSIDER = -1  # it differs through commits that are not in the range

MAX_PATHSPECS = 2_000  # more would slow git down, and then overflow a command line

_DIFF = (*DIFF_TREE, "--stdin", "--always", "--root", "-M")
_DELETED = "\0"  # a deleted file is kept under its path with this prefix, which no path can have

# The line of base that a line is or replaced, if there is one, and the line's writer.
_Line = tuple[int | None, int]
# A commit, and the commit to compare it with. A root commit has none.
_Step = tuple[str, str | None]


@dataclass(frozen=True)
class Track:
    """One version of a file, and who made it differ from base."""

    origin: str | None = None  # its path in base
    lines: Sequence[_Line] = ()
    removers: Mapping[int, int] = field(default_factory=dict)  # by line of base
    # Who renamed it, changed its mode and so on. Under REGION, all who edited it.
    marks: Mapping[Kind, frozenset[int]] = field(default_factory=dict)

    def spliced(self, hunks: Sequence[LineRanges], writer: int) -> "Track":
        lines: list[_Line] = []
        removers = dict(self.removers)
        position = 0
        for old, new in hunks:
            added = len(new)
            lines += self.lines[position : old.start]
            # A rewritten line passes to its last writer, as in `git blame`.
            places = [place for place, _ in self.lines[old.start : old.stop]]
            lines += [(place, writer) for place in places[:added]]
            lines += [(None, writer)] * (added - len(places))
            removers.update((place, writer) for place in places[added:] if place is not None)
            position = old.stop
        lines += self.lines[position:]
        return replace(self, lines=lines, removers=removers).marked(Kind.REGION, writer)

    def marked(self, kind: Kind, writer: int) -> "Track":
        """Renames and edits keep all their writers. Any other kind keeps only the last."""
        earlier = self.by(kind) if kind in (Kind.RENAME, Kind.REGION) else frozenset()
        return replace(self, marks={**self.marks, kind: earlier | {writer}})

    def by(self, kind: Kind) -> frozenset[int]:
        return self.marks.get(kind, frozenset()) - {OUTSIDER}

    def writers(self, old: range, new: range) -> set[int]:
        """Who wrote these lines, and who took away those of base."""
        found = {writer for _, writer in self.lines[new.start : new.stop]}
        found.update(self._fates.get(place, NOBODY) for place in old)
        return found - {NOBODY}

    @cached_property
    def _fates(self) -> dict[int | None, int]:
        return dict([*self.removers.items(), *self.lines])


def _merged(views: Sequence[Track], merge: int) -> Track:
    """Join the tracks that lead from each parent to a merge's version of a file.

    The merge is the writer only of what no parent explains.
    """
    lines = [
        next((line for line in choices if line[1] != merge), choices[0])
        for choices in zip(*(view.lines for view in views), strict=False)
    ]
    removers: dict[int, int] = {}
    for view in views:
        for place, writer in view.removers.items():
            if place not in removers or (writer > 0 and removers[place] in (merge, OUTSIDER)):
                removers[place] = writer
    marks = {}
    for kind in {kind for view in views for kind in view.marks}:
        everyone = frozenset[int]().union(*(view.by(kind) for view in views))
        is_own = all(merge in view.by(kind) for view in views)
        marks[kind] = everyone if is_own else everyone - {merge}
    origin = next((view.origin for view in views if view.origin is not None), None)
    return Track(origin, lines, removers, marks)


# The files that differ from base, by path.
_Tree = dict[str, Track]


class Replay:
    """`parents` has the parents of each commit of the range, with the oldest commit first."""

    def __init__(self, changes: Changes, parents: Mapping[str, Sequence[str]]) -> None:
        self._changes = changes
        self._parents = parents
        base = changes.sides.base_commit
        # A branch may have forked before base. An outsider's edits lead from base to that fork.
        forks = {parent for some in parents.values() for parent in some} - {*parents, base}
        self._forks: list[_Step] = [(fork, base) for fork in sorted(forks)]
        steps = self._forks + [step for commit in parents for step in self._steps(commit)]
        listing = changes.repository.run(*_DIFF, "-z", stdin=_request(steps))
        edits = dict(zip(steps, parse_raw_diffs(listing), strict=True))
        names = _all_names(changes.changed_paths, edits.values())
        self._edits = {
            step: [edit for edit in edits[step] if not names.isdisjoint(_paths(edit))]
            for step in steps
        }
        hunks = (*_DIFF, *BARE_HUNKS, "--", *(names if len(names) <= MAX_PATHSPECS else ()))
        request = _request(step for step in steps if self._edits[step])
        patch = changes.repository.run("--literal-pathspecs", *hunks, stdin=request)
        self._hunks = parse_hunks(patch)

    def run(self) -> _Tree:
        """Return the track of each file that differs between base and full."""
        trees: dict[str | None, _Tree] = {None: {}, self._changes.sides.base_commit: {}}
        for step in self._forks:
            trees[step[0]] = self._after(step, {}, OUTSIDER)
        children = Counter(parent for some in self._parents.values() for parent in some)
        for rank, (commit, parents) in enumerate(self._parents.items(), 1):
            views = [self._after(step, trees[step[1]], rank) for step in self._steps(commit)]
            trees[commit] = _joined(views, rank) if len(views) > 1 else views[0]
            for parent in parents:
                children[parent] -= 1
                if not children[parent]:
                    del trees[parent]
        return trees[self._changes.sides.full_commit]

    def _steps(self, commit: str) -> list[_Step]:
        return [(commit, parent) for parent in self._parents[commit]] or [(commit, None)]

    def _after(self, step: _Step, before: _Tree, writer: int) -> _Tree:
        tree = dict(before)
        for old, _ in self._edits[step]:
            if old:
                tree.pop(old.path, None)
        for old, new in self._edits[step]:
            if old:
                track = before.get(old.path) or self._untouched(old)
            else:
                track = tree.pop(_DELETED + path_of(old, new), Track())
            track = self._edited(track, old, new, writer)
            tree[new.path if new else _DELETED + (track.origin or path_of(old, new))] = track
        return tree

    def _untouched(self, entry: Entry) -> Track:
        return Track(entry.path, [(place, NOBODY) for place in self._lines(entry)])

    def _edited(self, track: Track, old: Entry | None, new: Entry | None, writer: int) -> Track:
        blobs = (old.object_id if old else "", new.object_id if new else "")
        if blobs[0] != blobs[1]:
            hunks = self._hunks.get(blobs) or [(range(len(track.lines)), self._lines(new))]
            track = track.spliced(hunks, writer).marked(Kind.BINARY, writer)
        if not (old and new):
            return track.marked(Kind.ADDED if new else Kind.DELETED, writer)
        if old.path != new.path:
            track = track.marked(Kind.RENAME, writer)
        if old.mode != new.mode:
            track = track.marked(Kind.MODE, writer).marked(Kind.TYPE, writer)
        return track

    def _lines(self, entry: Entry | None) -> range:
        is_huge = len(self._changes.content(entry)) > MAX_TEXT_BYTES  # git gives it no hunks
        return range(1 if is_huge else len(self._changes.lines(entry)))


def _joined(views: Sequence[_Tree], merge: int) -> _Tree:
    tree = {}
    for path in dict.fromkeys(path for view in views for path in view):
        tracks = [view[path] for view in views if path in view]
        if len(tracks) < len(views) and not path.startswith(_DELETED):
            continue  # one parent has it as base does
        # As in `git blame`, a file taken whole from one parent is that parent's alone.
        taken = (t for t in tracks if not any(merge in some for some in t.marks.values()))
        tree[path] = next(taken, None) or _merged(tracks, merge)
    return tree


def _all_names(paths: Iterable[str], edits: Iterable[Sequence[FilePair]]) -> set[str]:
    """These paths, and every other name that their files had within the range."""
    aliases: dict[str, set[str]] = defaultdict(set)
    for edit in (edit for some in edits for edit in some):
        for path in _paths(edit):
            aliases[path] |= _paths(edit)
    names, pending = set(paths), list(paths)
    while pending:
        others = aliases[pending.pop()] - names
        names |= others
        pending += others
    return names


def _paths(edit: FilePair) -> set[str]:
    return {entry.path for entry in edit if entry}


def _request(steps: Iterable[_Step]) -> bytes:
    return "".join(" ".join(filter(None, step)) + "\n" for step in steps).encode()
