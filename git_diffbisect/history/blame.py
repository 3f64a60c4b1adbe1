"""The commits behind a region: those of the range that wrote it, and those that it overwrote."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from weakref import WeakKeyDictionary

from git_diffbisect.diff import Changes, Kind, Region
from git_diffbisect.git import GitError, Repository
from git_diffbisect.history.commits import shallow_commits
from git_diffbisect.history.replay import OUTSIDER, Replay, Track
from git_diffbisect.subset import Subset

_RUN = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", re.MULTILINE)
_REPLACED_WHOLE = (Kind.DELETED, Kind.BINARY, Kind.TYPE, Kind.SUBMODULE)


def writers_of(changes: Changes, region: Region) -> tuple[str, ...]:
    """The commits that wrote a region or piece, newest first. Uncommitted lines have none."""
    authorship, sides = _authorship(changes), changes.sides
    commits = (authorship.commits[rank - 1] for rank in authorship.ranks(region))
    unknown = authorship.cut_off | ({sides.full_commit} if sides.tip else set())
    return tuple(commit for commit in commits if commit not in unknown)


def first_parents(changes: Changes) -> list[tuple[str, Subset]]:
    """The commits that lead from base to full, oldest first, each with the regions that it wrote.

    A merge stands for the commits that it brought in.
    """
    authorship = _authorship(changes)
    parents, chain = authorship.parents, [changes.sides.full_commit]
    while chain[-1] in parents:
        chain += parents[chain[-1]][:1] or [""]
    if chain.pop() != changes.sides.base_commit:
        return []
    landed_in: dict[str, str] = {}
    for commit in reversed(chain):
        pending = [commit]
        while pending:
            if (earlier := pending.pop()) in parents and earlier not in landed_in:
                landed_in[earlier] = commit
                pending += parents[earlier]
    written = defaultdict(list)
    for region in changes.regions:
        for rank in authorship.ranks(region):
            written[landed_in[authorship.commits[rank - 1]]].append(region.index)
    return [(commit, Subset.of(written[commit])) for commit in reversed(chain)]


def recency(changes: Changes) -> Mapping[int, int]:
    """By region index, the rank of its newest writer. Larger is newer."""
    ranks_of = _authorship(changes).ranks
    return {region.index: ranks[0] for region in changes.regions if (ranks := ranks_of(region))}


def replaced(changes: Changes, regions: Sequence[Region]) -> dict[str, tuple[str, ...]]:
    """By region id, the commits up to base that wrote what it removes, in the order of lines."""
    repository, base = changes.repository, changes.sides.base_commit
    if base is None:
        return {}
    by_path: dict[str, dict[Region, range]] = defaultdict(dict)
    for region in regions:
        old, lines = region.file.old, changes.spans(region)[0]
        if region.piece and not changes.onto_base:
            old, lines = region.piece.origin.old, region.piece.source
        if old and (lines or region.kind in _REPLACED_WHOLE):
            by_path[old.path][region] = lines
    # A shallow clone's oldest commits seem to have written all that came before them.
    unknown = shallow_commits(repository)

    def in_file(path: str) -> dict[str, tuple[str, ...]]:
        runs = _blame(repository, base, path, [span for span in by_path[path].values() if span])
        found = {}
        for region, span in by_path[path].items():
            commits = [c for run, c in runs if run.start < span.stop and span.start < run.stop]
            if not span:
                last = ("--literal-pathspecs", "rev-list", "-1", base, "--", path)
                commits = repository.text(*last).split()
            found[region.id] = tuple(c for c in dict.fromkeys(commits) if c not in unknown)
        return found

    with ThreadPoolExecutor(4) as pool:
        return {name: ids for found in pool.map(in_file, by_path) for name, ids in found.items()}


def _blame(
    repository: Repository, base: str, path: str, spans: Sequence[range]
) -> list[tuple[range, str]]:
    if not spans:
        return []
    limits = [f"-L{span.start + 1},{span.stop}" for span in spans]
    # blame.ignoreRevsFile is often set globally, and git gives up where that file is missing.
    for ignoring in ((), ("--no-ignore-revs-file",)):
        with suppress(GitError):
            output = repository.text(
                "blame", "--incremental", "--no-textconv", *ignoring, *limits, base, "--", path
            )
            runs = sorted((int(at) - 1, int(size), c) for c, at, size in _RUN.findall(output))
            return [(range(start, start + size), commit) for start, size, commit in runs]
    return []  # a partial clone that cannot fetch; the finding matters more than its history


class _Authorship:
    """The writers of one diff's regions. A writer is its rank in `commits`, from 1."""

    def __init__(self, changes: Changes) -> None:
        base = changes.sides.base_commit
        parents = self.parents = _range(changes)
        self.commits = list(parents)
        self.cut_off = shallow_commits(changes.repository)  # what these wrote is unknown
        self._is_one_commit = list(parents.values()) == [[base] if base else []]
        self._tree = Replay(changes, parents).run() if parents and not self._is_one_commit else {}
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
        if region.kind in (Kind.REGION, Kind.DEPENDENCY):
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
    if not sides.source.has_commits and sides.tip in (None, sides.base_commit):
        return {}
    ends = [sides.full_commit, *([f"^{sides.base_commit}"] if sides.base_commit else [])]
    listing = changes.repository.text(
        "rev-list", "--parents", "--date-order", "--reverse", *ends, "--"
    )
    return {commit: parents for commit, *parents in map(str.split, listing.splitlines())}
