"""Cut the difference between two trees into regions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import fsencode

from git_diffbisect.diff.regions import FileChange, Kind, PackageFiles, Region, Upgrade
from git_diffbisect.diff.sides import Sides
from git_diffbisect.errors import Refusal
from git_diffbisect.files import Entry, Mode
from git_diffbisect.git import Repository
from git_diffbisect.git.trees import (
    BARE_HUNKS,
    DIFF_TREE,
    FilePair,
    LineRanges,
    changed_files,
    parse_hunks,
    path_of,
    write_tree,
)

MAX_REGIONS = 100_000

_RENAMES = ("-M", "-l1000")
_Cut = tuple[Kind, range, range] | tuple[Kind, range, range, Upgrade]
_NO_LINES = (range(0), range(0))


def cut(
    repository: Repository, sides: Sides, packages: Sequence[PackageFiles] = ()
) -> list[Region]:
    """Every region, by path and then by line."""
    trees = _upgraded_base(repository, sides, packages), sides.full_tree
    pairs = changed_files(repository, *trees, *_RENAMES)
    _refuse_beyond_limit(len(pairs))
    patch = repository.run(*DIFF_TREE, *_RENAMES, *BARE_HUNKS, *trees)
    _refuse_beyond_limit(patch.count(b"\n@@ -"))
    hunks = parse_hunks(patch)
    regions: list[Region] = []
    files = [(pair, list(_cuts(*pair, hunks))) for pair in pairs]
    files += [file for each in packages for file in _cuts_by_package(each)]
    for (old, new), cuts in sorted(files, key=lambda file: fsencode(path_of(*file[0]))):
        file = FileChange(
            path_of(old, new), old, new, range(len(regions), len(regions) + len(cuts))
        )
        regions += (
            Region(index, f"H{index + 1}", each[0], file, *each[1:])
            for index, each in zip(file.regions, cuts, strict=True)
        )
    _refuse_beyond_limit(len(regions))
    return regions


def _upgraded_base(repository: Repository, sides: Sides, packages: Sequence[PackageFiles]) -> str:
    """The tree from which only the ordinary regions lead to full."""
    entries = [
        replace(old, object_id=repository.write_blob(each.upgraded(path)))
        for each in packages
        for path, (old, _) in each.changed.items()
    ]
    carried = {path: entry for each in packages for path, entry in each.carried.items()}
    entries += filter(None, carried.values())
    base = sides.base_tree
    return write_tree(repository, entries, base, without=carried) if entries else base


def _cuts_by_package(packages: PackageFiles) -> Iterator[tuple[FilePair, list[_Cut]]]:
    for path, pair in packages.changed.items():
        cuts: list[_Cut] = [
            (Kind.DEPENDENCY, *lines, upgrade)
            for upgrade, lines in packages.upgrades.items()
            if upgrade.path == path
        ]
        if cuts:
            yield pair, sorted(cuts, key=lambda each: each[2].start)


class TooManyRegionsError(Refusal):
    pass


def _refuse_beyond_limit(count: int) -> None:
    if count > MAX_REGIONS:
        raise TooManyRegionsError(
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
