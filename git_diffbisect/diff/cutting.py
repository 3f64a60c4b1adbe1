"""Cut the difference between two trees into regions."""

import re
from collections.abc import Iterator
from os import fsencode

from unidiff.patch import PatchSet

from git_diffbisect.diff.regions import Entry, FileChange, Kind, Region
from git_diffbisect.diff.sides import Sides
from git_diffbisect.errors import Refusal
from git_diffbisect.files import Mode
from git_diffbisect.git import Repository, split_nul

MAX_REGIONS = 100_000
MAX_TEXT_BYTES = 32 * 2**20  # a larger file is one atomic region

# Spelled out, so that no configuration changes where regions begin and end.
_DIFF = (
    *("-c", f"core.bigFileThreshold={MAX_TEXT_BYTES}"),
    *("diff-tree", "-r", "-M", "-l1000", "--ignore-submodules=none"),
)
_HUNKS = (
    *("-p", "-U0", "--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic"),
    *("--full-index", "--no-ext-diff", "--no-textconv", "--diff-filter=MR"),
)
_BLOB_IDS = re.compile(rb"^index (\w+)\.\.(\w+)", re.MULTILINE)

_Hunk = tuple[range, range]
_Cut = tuple[Kind, range, range]
_NO_LINES = (range(0), range(0))


def cut(repository: Repository, sides: Sides) -> list[Region]:
    """Every region, by path and then by line."""
    pairs = sorted(_changed_files(repository, sides), key=lambda pair: fsencode(pair[0]))
    _refuse_beyond_limit(len(pairs))
    hunks = _hunks_by_blobs(repository, sides)
    regions: list[Region] = []
    for path, old, new in pairs:
        cuts = list(_cuts(old, new, hunks))
        file = FileChange(path, old, new, range(len(regions), len(regions) + len(cuts)))
        regions += (
            Region(index, f"H{index + 1}", kind, file, *lines)
            for index, (kind, *lines) in zip(file.regions, cuts, strict=True)
        )
    _refuse_beyond_limit(len(regions))
    return regions


def _refuse_beyond_limit(count: int) -> None:
    if count > MAX_REGIONS:
        raise Refusal(
            "too-many-regions",
            f"The diff has more than {MAX_REGIONS:,} hunks; add generated files to .gitignore, "
            "or narrow the range with `git bisect` first.",
        )


def _changed_files(
    repository: Repository, sides: Sides
) -> Iterator[tuple[str, Entry | None, Entry | None]]:
    def entry(path: str, mode: str, object_id: str) -> Entry | None:
        return Entry(path, Mode(int(mode, 8)), object_id) if int(mode, 8) else None

    fields = iter(split_nul(repository.run(*_DIFF, "-z", sides.base_tree, sides.full_tree)))
    for header in fields:
        old_mode, new_mode, old_id, new_id, status = header.removeprefix(":").split()
        old_path = next(fields)
        new_path = next(fields) if status.startswith("R") else old_path
        yield new_path, entry(old_path, old_mode, old_id), entry(new_path, new_mode, new_id)


def _hunks_by_blobs(repository: Repository, sides: Sides) -> dict[tuple[str, str], list[_Hunk]]:
    """Keyed by blob ids, because a patch's paths are quoted and can be ambiguous."""
    patch = repository.run(*_DIFF, *_HUNKS, sides.base_tree, sides.full_tree)
    _refuse_beyond_limit(patch.count(b"\n@@ -"))
    hunks = {}
    for section in patch.split(b"\ndiff --git "):
        header, marker, body = section.partition(b"\n@@ -")
        if marker and (ids := _BLOB_IDS.search(header)):
            hunks[ids[1].decode(), ids[2].decode()] = _line_ranges(marker + body)
    return hunks


def _line_ranges(hunks: bytes) -> list[_Hunk]:
    def lines(start: int, count: int) -> range:
        first = start - 1 if count else start
        return range(first, first + count)

    text = "--- a\n+++ a" + hunks.decode("latin-1").removesuffix("\n")
    (parsed,) = PatchSet([line + "\n" for line in text.split("\n")], metadata_only=True)
    return [
        (lines(hunk.source_start, hunk.source_length), lines(hunk.target_start, hunk.target_length))
        for hunk in parsed
    ]


def _cuts(
    old: Entry | None, new: Entry | None, hunks: dict[tuple[str, str], list[_Hunk]]
) -> Iterator[_Cut]:
    if old is None or new is None:
        yield (Kind.ADDED if new else Kind.DELETED), *_NO_LINES
        return
    if old.path != new.path:
        yield Kind.RENAME, *_NO_LINES
    if old.mode != new.mode:
        if {old.mode, new.mode} != {Mode.REGULAR, Mode.EXECUTABLE}:
            yield Kind.TYPE, *_NO_LINES
            return
        yield Kind.MODE, *_NO_LINES
    if old.object_id == new.object_id:
        return
    if new.mode is Mode.SUBMODULE:
        yield Kind.SUBMODULE, *_NO_LINES
    elif text_hunks := hunks.get((old.object_id, new.object_id)):
        yield from ((Kind.REGION, *hunk) for hunk in text_hunks)
    else:
        yield Kind.BINARY, *_NO_LINES
