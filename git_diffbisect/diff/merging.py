"""Which side of a merge each region came from."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum

from git_diffbisect.diff.changes import Changes
from git_diffbisect.diff.cutting import cut
from git_diffbisect.diff.regions import Kind, Region, Upgrade
from git_diffbisect.subset import Subset


class MergeSide(StrEnum):
    OURS = "ours"
    THEIRS = "theirs"


def regions_by_side(changes: Changes) -> dict[MergeSide, Subset]:
    """Empty unless the diff is a merge's.

    Both sides have a change that both made, and neither has one that was made while merging.
    """
    repository, sides = changes.repository, changes.sides
    own: dict[MergeSide, dict[str, list[Region]]] = {}
    upgrades: dict[MergeSide, set[Upgrade]] = {}
    for side, parent in zip(MergeSide, sides.parents, strict=False):
        tree = repository.text("rev-parse", f"{parent.commit}^{{tree}}")
        own[side], upgrades[side] = defaultdict(list), _upgrades_in(changes, tree)
        for region in cut(repository, replace(sides, full_tree=tree)):
            own[side][_path_in_base(region)].append(region)

    def sides_of(region: Region) -> Iterator[MergeSide]:
        if region.upgrade:
            yield from (side for side in own if region.upgrade in upgrades[side])
            return
        in_file = {side: files[_path_in_base(region)] for side, files in own.items()}
        # git may place a hunk in the merged file otherwise than it did in that side's.
        is_shared = all(in_file.values())
        for side, regions in in_file.items():
            if any(not is_shared or _meet(region, other) for other in regions):
                yield side

    found = [set(sides_of(region)) for region in changes.regions] if own else []
    return {side: Subset.of(i for i, some in enumerate(found) if side in some) for side in own}


def _upgrades_in(changes: Changes, tree: str) -> set[Upgrade]:
    repository, found = changes.repository, set()
    for each in changes.packages:
        blobs = {path: repository.resolve(f"{tree}:{path}") for path in each.changed}
        found |= each.made_in({path: repository.blob(b) for path, b in blobs.items() if b})
    return found


def _path_in_base(region: Region) -> str:
    return region.file.old.path if region.file.old else region.path


def _meet(one: Region, other: Region) -> bool:
    """git merges no two different edits that overlap or touch, so these are the same edit."""
    if {one.kind, other.kind} & {Kind.RENAME, Kind.MODE}:
        return one.kind is other.kind
    if not (one.old or one.new) or not (other.old or other.new):
        return True
    return one.old.start <= other.old.stop and other.old.start <= one.old.stop
