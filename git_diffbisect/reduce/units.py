"""What each pass offers for removal: folders, files, manifest entries and lines."""

import io
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from git_diffbisect.ecosystems.packages import manifests_in
from git_diffbisect.files import File, Mode, Overlay
from git_diffbisect.trace import Trace

Files = Mapping[str, File]


@dataclass(frozen=True)
class Unit:
    """Something that may be removed: a folder, a file or a part of one."""

    key: Hashable  # the same for the same thing in a later, smaller tree
    path: str
    part: Any = None  # which part of the file, in its group's own terms
    size: int = 0


@dataclass(frozen=True)
class UnitGroup:
    """Units that are about equally likely to be needed, in the order in which to try them."""

    units: Sequence[Unit]
    remove: Callable[[Sequence[Unit]], Overlay]
    need: float  # a guess at the share of them that is needed
    # A unit's key says why it is needed, so it is not worth another try under the same key.
    is_lasting: bool = False


def inside_files(
    files: Files, without: Callable[[str, list[Any]], bytes]
) -> Callable[[Sequence[Unit]], Overlay]:
    """The way to remove units that are parts of files."""

    def remove(units: Sequence[Unit]) -> Overlay:
        parts = defaultdict(list)
        for unit in units:
            parts[unit.path].append(unit.part)
        return {path: replace(files[path], data=without(path, parts[path])) for path in parts}

    return remove


def unused_files(removable: Collection[str], trace: Trace) -> UnitGroup:
    """Kinds of file that the tracer cannot see go last, since the runner may have read them."""

    def is_watched(path: str) -> bool:
        return PurePosixPath(path).suffix in trace.watched_suffixes

    paths = sorted(set(removable) - trace.used, key=lambda path: (not is_watched(path), path))
    return whole_files("unused", paths, need=0.5 / max(len(paths), 1))


def folders(removable: Collection[str], depth: int) -> UnitGroup:
    below = defaultdict(list)
    for path in sorted(removable):
        if path.count("/") > depth:
            below["/".join(path.split("/")[: depth + 1])].append(path)
    units = [Unit(("folder", folder), folder) for folder, paths in below.items() if len(paths) > 1]
    return UnitGroup(
        units,
        lambda chosen: dict.fromkeys(path for unit in chosen for path in below[unit.path]),
        need=_few_of(units),
    )


def single_files(paths: Collection[str]) -> UnitGroup:
    return whole_files("file", sorted(paths), _few_of(paths))


def manifest_entries(files: Files, editable: Collection[str], adapter: str) -> UnitGroup:
    regular = {path: file.data for path, file in files.items() if file.mode is not Mode.SYMLINK}
    manifests = manifests_in(regular, adapter)
    units = [
        Unit(("entry", path, entry.path, manifests[path].text_of(entry)), path, entry)
        for path in sorted(manifests.keys() & editable)
        for entry in manifests[path].entries
    ]
    remove = inside_files(files, lambda path, entries: manifests[path].without(entries))
    return UnitGroup(units, remove, _few_of(units))


def lines(files: Files, path: str, group: int) -> UnitGroup:
    """Runs of `group` lines, since some lines can only go together."""
    mark = BOM_UTF8 if files[path].data.startswith(BOM_UTF8) else b""
    rows = io.BytesIO(files[path].data.removeprefix(mark)).readlines()

    def without(_: str, starts: list[int]) -> bytes:
        gone = {start + step for start in starts for step in range(group)}
        return mark + b"".join(row for number, row in enumerate(rows) if number not in gone)

    units = [
        Unit(("lines", path, *rows[start : start + group]), path, start)
        for start in range(len(rows) - group + 1)
    ]
    return UnitGroup(units, inside_files(files, without), _few_of(units) if group == 1 else 0.9)


def whole_files(kind: str, paths: Sequence[str], need: float) -> UnitGroup:
    units = [Unit((kind, path), path) for path in paths]
    return UnitGroup(units, lambda chosen: dict.fromkeys(unit.path for unit in chosen), need)


def _few_of(units: Collection[object]) -> float:
    return 1.4 / (len(units) + 2)
