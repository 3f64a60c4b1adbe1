"""Cut the difference between two trees into regions."""

from collections.abc import Iterator, Mapping
from os import fsencode

from git_diffbisect.diff.regions import FileChange, Kind, Region
from git_diffbisect.diff.sides import Sides
from git_diffbisect.errors import Refusal
from git_diffbisect.files import Entry, Mode
from git_diffbisect.git import Repository
from git_diffbisect.git.trees import (
    BARE_HUNKS,
    DIFF_TREE,
    LineRanges,
    changed_files,
    parse_hunks,
    path_of,
)

MAX_REGIONS = 100_000

_RENAMES = ("-M", "-l1000")
_Cut = tuple[Kind, range, range]
_NO_LINES = (range(0), range(0))


def cut(repository: Repository, sides: Sides) -> list[Region]:
    """Every region, by path and then by line."""
    trees = sides.base_tree, sides.full_tree
    pairs = changed_files(repository, *trees, *_RENAMES)
    _refuse_beyond_limit(len(pairs))
    patch = repository.run(*DIFF_TREE, *_RENAMES, *BARE_HUNKS, *trees)
    _refuse_beyond_limit(patch.count(b"\n@@ -"))
    hunks = parse_hunks(patch)
    regions: list[Region] = []
    for old, new in sorted(pairs, key=lambda pair: fsencode(path_of(*pair))):
        cuts = list(_cuts(old, new, hunks))
        file = FileChange(
            path_of(old, new), old, new, range(len(regions), len(regions) + len(cuts))
        )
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


def _cuts(
    old: Entry | None, new: Entry | None, hunks: Mapping[tuple[str, str], list[LineRanges]]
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
