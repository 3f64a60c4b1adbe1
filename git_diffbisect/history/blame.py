"""Which commits of a range wrote each region.

`git blame` needs a process for each file and cannot tell who removed a line. So the range's
diffs are read at once and replayed from base, with a writer on every line.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from weakref import WeakKeyDictionary

from git_diffbisect.diff import Changes, Kind, Region, Source
from git_diffbisect.files import Entry
from git_diffbisect.history.edits import FileEdit, Step, file_edits, splices
from git_diffbisect.history.tracks import NOBODY, OUTSIDER, Track, merged

# The files that differ from base, by path. A deleted one stays, under a name no path can have.
_Tree = dict[str, Track]
_DELETED = "\0"


def writers(changes: Changes) -> Mapping[int, tuple[str, ...]]:
    """By region index, the commits that wrote it, newest first. Empty unless full is a commit."""
    return {
        region.index: commits
        for region in changes.regions
        if (commits := writers_of(changes, region))
    }


def writers_of(changes: Changes, region: Region) -> tuple[str, ...]:
    """The same for one region, or for a piece of one."""
    authorship = _authorship(changes)
    return tuple(authorship.commits[rank - 1] for rank in authorship.ranks(region))


def recency(changes: Changes) -> Mapping[int, int]:
    """By region index, the rank of its newest writer. Larger is newer."""
    ranks_of = _authorship(changes).ranks
    return {region.index: ranks[0] for region in changes.regions if (ranks := ranks_of(region))}


class _Authorship:
    def __init__(self, changes: Changes) -> None:
        base = changes.sides.base_commit
        parents = _range(changes)
        self.commits = list(parents)
        self._is_one_commit = list(parents.values()) == [[base] if base else []]
        self._tree = _Replay(changes, parents).run() if parents and not self._is_one_commit else {}
        self._by_origin = {track.origin: track for track in self._tree.values()}

    def ranks(self, region: Region) -> list[int]:
        if not self.commits:
            return []
        if self._is_one_commit:
            return [1]
        return sorted(set(self._writers(region)) - {OUTSIDER}, reverse=True)

    def _writers(self, region: Region) -> Iterable[int]:
        old, new = region.file.old, region.file.new
        if new is None:
            # Over many commits, a rename and its edits can add up to a deletion and an addition.
            track = self._by_origin.get(region.path, Track())
            return track.by(Kind.DELETED) or track.by(Kind.RENAME)
        track = self._tree.get(new.path, Track())
        arrival = track.by(Kind.ADDED) | track.by(Kind.RENAME)
        if region.kind is Kind.ADDED:
            return arrival | track.writers(range(0), range(len(track.lines)))
        if region.kind is Kind.REGION:
            lost = region.old if old and old.path == track.origin else range(0)
            # Where the whole diff lines up otherwise than its steps did, any editor may be it.
            return track.writers(lost, region.new) or track.by(Kind.REGION) or arrival
        if region.kind is Kind.RENAME and old and old.path != track.origin:
            return arrival | self._by_origin.get(old.path, Track()).by(Kind.DELETED)
        return track.by(Kind.BINARY if region.kind is Kind.SUBMODULE else region.kind) or arrival


# The hints ask before the search, and the report after it.
_known: WeakKeyDictionary[Changes, _Authorship] = WeakKeyDictionary()


def _authorship(changes: Changes) -> _Authorship:
    if changes not in _known:
        _known[changes] = _Authorship(changes)
    return _known[changes]


def _range(changes: Changes) -> dict[str, list[str]]:
    """Each commit's parents, oldest commit first."""
    sides = changes.sides
    if sides.source is not Source.COMMIT:
        return {}
    ends = [sides.full_commit, *([f"^{sides.base_commit}"] if sides.base_commit else [])]
    listing = changes.repository.text(
        "rev-list", "--parents", "--date-order", "--reverse", *ends, "--"
    )
    return {commit: parents for commit, *parents in map(str.split, listing.splitlines())}


class _Replay:
    def __init__(self, changes: Changes, parents: Mapping[str, Sequence[str]]) -> None:
        self._changes = changes
        self._parents = parents
        base = changes.sides.base_commit
        # A branch may have forked before base. An outsider's edits lead from base to that fork.
        forks = {parent for some in parents.values() for parent in some} - {*parents, base}
        self._forks: list[Step] = [(fork, base) for fork in sorted(forks)]
        steps = self._forks + [step for commit in parents for step in self._steps(commit)]
        edits = file_edits(changes.repository, steps)
        names = _all_names(changes.changed_paths, edits.values())
        self._edits = {
            step: [edit for edit in edits[step] if not names.isdisjoint(edit.paths)]
            for step in steps
        }
        self._splices = splices(changes.repository, [s for s in steps if self._edits[s]], names)

    def run(self) -> _Tree:
        """The files of full."""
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

    def _steps(self, commit: str) -> list[Step]:
        return [(commit, parent) for parent in self._parents[commit]] or [(commit, None)]

    def _after(self, step: Step, before: _Tree, writer: int) -> _Tree:
        tree = dict(before)
        for edit in self._edits[step]:
            if edit.old:
                tree.pop(edit.old.path, None)
        for edit in self._edits[step]:
            old, new = edit.old, edit.new
            if old:
                track = before.get(old.path) or self._untouched(old)
            else:
                assert new
                track = tree.pop(_DELETED + new.path, Track())
            track = self._edited(track, old, new, writer)
            tree[new.path if new else _DELETED + (track.origin or min(edit.paths))] = track
        return tree

    def _untouched(self, entry: Entry) -> Track:
        return Track(entry.path, [(place, NOBODY) for place in range(self._length(entry))])

    def _edited(self, track: Track, old: Entry | None, new: Entry | None, writer: int) -> Track:
        blobs = (old.object_id if old else "", new.object_id if new else "")
        if blobs[0] != blobs[1]:
            cuts = self._splices.get(blobs) or [(range(len(track.lines)), self._length(new))]
            track = track.spliced(cuts, writer).marked(Kind.BINARY, writer)
        if not (old and new):
            return track.marked(Kind.ADDED if new else Kind.DELETED, writer)
        if old.path != new.path:
            track = track.marked(Kind.RENAME, writer)
        if old.mode != new.mode:
            track = track.marked(Kind.MODE, writer).marked(Kind.TYPE, writer)
        return track

    def _length(self, entry: Entry | None) -> int:
        return len(self._changes.lines(entry))


def _joined(views: Sequence[_Tree], merge: int) -> _Tree:
    tree = {}
    for path in dict.fromkeys(path for view in views for path in view):
        tracks = [view[path] for view in views if path in view]
        if len(tracks) < len(views) and not path.startswith(_DELETED):
            continue  # one parent has it as base does
        # As in `git blame`, a file taken whole from one parent is that parent's alone.
        taken = (t for t in tracks if not any(merge in some for some in t.marks.values()))
        tree[path] = next(taken, None) or merged(tracks, merge)
    return tree


def _all_names(paths: Iterable[str], edits: Iterable[Sequence[FileEdit]]) -> set[str]:
    """These paths, and all that they were called on the way."""
    aliases: dict[str, set[str]] = defaultdict(set)
    for edit in (edit for some in edits for edit in some):
        for path in edit.paths:
            aliases[path] |= edit.paths
    names, pending = set(paths), list(paths)
    while pending:
        others = aliases[pending.pop()] - names
        names |= others
        pending += others
    return names
