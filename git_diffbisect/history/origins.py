"""The commits behind a culprit: those that wrote what it replaced, and how to name a commit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from git_diffbisect.diff import Changes, Kind, Region
from git_diffbisect.git import GitError, Repository
from git_diffbisect.history.history import LOG, shallow_commits
from git_diffbisect.report.model import Commit

_RUN = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", re.MULTILINE)
_REPLACED_WHOLE = (Kind.DELETED, Kind.BINARY, Kind.TYPE, Kind.SUBMODULE)


def replaced(changes: Changes, regions: Sequence[Region]) -> dict[str, tuple[str, ...]]:
    """By region id, the commits up to base that wrote what it removes, in the order of lines."""
    repository, base = changes.repository, changes.sides.base_commit
    if base is None:
        return {}
    by_path: dict[str, dict[Region, range]] = defaultdict(dict)
    for region in regions:
        lines, _ = changes.spans(region)
        if region.file.old and (lines or region.kind in _REPLACED_WHOLE):
            by_path[region.file.old.path][region] = lines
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


def describe(repository: Repository, ids: Iterable[str]) -> dict[str, Commit]:
    request = "".join(f"{name}\n" for name in dict.fromkeys(ids))
    if not request:
        return {}
    output = repository.run(
        *LOG, "--no-walk=unsorted", "--stdin", "--format=%H%n%aN%n%as%n%s", stdin=request.encode()
    )
    entries = output.decode(errors="replace").split("\0")[:-1]
    return {commit.id: commit for commit in (Commit(*entry.split("\n", 3)) for entry in entries)}
