"""Compare trees, and build them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from unidiff.patch import PatchSet

from git_diffbisect.files import Entry, Mode
from git_diffbisect.git.repository import Repository, split_nul
from git_diffbisect.git.scratch import scratch_index

MAX_TEXT_BYTES = 32 * 2**20  # git is told to treat a larger file as binary

DIFF_TREE = (
    *("-c", f"core.bigFileThreshold={MAX_TEXT_BYTES}"),
    *("diff-tree", "-r", "--ignore-submodules=none"),
)
# Spelled out, so that no configuration changes where hunks begin and end.
BARE_HUNKS = (
    *("-p", "-U0", "--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic"),
    *("--full-index", "--no-ext-diff", "--no-textconv", "--diff-filter=MR"),
)
# A throwaway index must hold just what it is given, and trust no timestamp.
_PLAIN_INDEX = ("-c", "core.sparseCheckout=false", "-c", "core.ignoreStat=false")
_BLOB_IDS = re.compile(rb"^index (\w+)\.\.(\w+)", re.MULTILINE)

# One file before and after a change. None: there is no such file.
FilePair = tuple[Entry | None, Entry | None]
# The old lines of a hunk and the new ones, counted from 0.
LineRanges = tuple[range, range]


def path_of(old: Entry | None, new: Entry | None) -> str:
    """A changed file's new path, or its old one if it was deleted."""
    entry = new or old
    assert entry
    return entry.path


def changed_files(repository: Repository, old: str, new: str, *options: str) -> list[FilePair]:
    return next(parse_raw_diffs(b"\0" + repository.run(*DIFF_TREE, *options, "-z", old, new)))


def parse_raw_diffs(output: bytes) -> Iterator[list[FilePair]]:
    """Yield the files of each diff in `git diff-tree -z` output. A field opens each diff."""

    def entry(path: str, mode: str, object_id: str) -> Entry | None:
        return Entry(path, Mode(int(mode, 8)), object_id) if int(mode, 8) else None

    pairs: list[FilePair] = []
    fields = iter(split_nul(output)[1:])
    for header in fields:
        if not header.startswith(":"):
            yield pairs
            pairs = []
            continue
        old_mode, new_mode, old_id, new_id, status = header[1:].split()
        old_path = next(fields)
        new_path = next(fields) if status.startswith("R") else old_path
        pairs.append((entry(old_path, old_mode, old_id), entry(new_path, new_mode, new_id)))
    yield pairs


def parse_hunks(patch: bytes) -> dict[tuple[str, str], list[LineRanges]]:
    """The hunks of each text file in a patch made with BARE_HUNKS, by old and new blob id.

    The ids are the key because a patch's paths are quoted and can be ambiguous.
    """

    def lines(start: int, count: int) -> range:
        first = start - 1 if count else start
        return range(first, first + count)

    found = {}
    for section in patch.split(b"\ndiff --git "):
        header, marker, body = section.partition(b"\n@@ -")
        if marker and (ids := _BLOB_IDS.search(header)):
            text = "--- a\n+++ a" + (marker + body).decode("latin-1").removesuffix("\n")
            (hunks,) = PatchSet([line + "\n" for line in text.split("\n")], metadata_only=True)
            found[ids[1].decode(), ids[2].decode()] = [
                (lines(h.source_start, h.source_length), lines(h.target_start, h.target_length))
                for h in hunks
            ]
    return found


def write_tree(
    repository: Repository, entries: Iterable[Entry], onto: str = "", without: Iterable[str] = ()
) -> str:
    """Store a tree of these entries: by themselves, or laid onto a tree less some of its paths."""
    with index_of(repository, entries, onto, without) as env:
        return repository.text("write-tree", env=env)


def modified_on_disk(repository: Repository, entries: Iterable[Entry]) -> list[str]:
    """The paths of those entries for which the working tree has another file, or none."""
    with index_of(repository, entries) as env:
        repository.run(*_PLAIN_INDEX, "update-index", "-q", "--refresh", env=env)
        return split_nul(repository.run("diff-files", "--name-only", "-z", env=env))


@contextmanager
def index_of(
    repository: Repository, entries: Iterable[Entry], onto: str = "", without: Iterable[str] = ()
) -> Iterator[Mapping[str, str]]:
    """The environment for a throwaway index that holds what `write_tree` would store."""
    records = [f"0 {'0' * len(onto)}\t{path}\0" for path in without]
    records += [f"{entry.mode:o} {entry.object_id}\t{entry.path}\0" for entry in entries]
    with scratch_index() as env:
        if onto:
            repository.run(*_PLAIN_INDEX, "read-tree", onto, env=env)
        request = os.fsencode("".join(records))
        repository.run(*_PLAIN_INDEX, "update-index", "-z", "--index-info", stdin=request, env=env)
        yield env
