"""The regions between base and full, and the exact files of any mixture of the two."""

import hashlib
import io
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from os import fsencode
from pathlib import PurePosixPath

from git_diffbisect.diff.cutting import cut
from git_diffbisect.diff.pieces import line_edits
from git_diffbisect.diff.regions import FileChange, Kind, PackageFiles, Region, Upgrade
from git_diffbisect.diff.sides import Sides
from git_diffbisect.files import Entry, File, Mode, Overlay
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.git.blobs import Blobs
from git_diffbisect.git.trees import MAX_TEXT_BYTES, write_tree
from git_diffbisect.subset import Subset


class Changes:
    """A candidate is named by its `off` set: the regions of full that are reverted in it.

    The single-line pieces of a region have indexes too, after those of all whole regions.
    """

    def __init__(
        self, repository: Repository, sides: Sides, packages: Sequence[PackageFiles] = ()
    ) -> None:
        self.repository = repository
        self.sides = sides
        self.packages = packages
        self.regions = cut(repository, sides, packages)
        self.files = list(dict.fromkeys(region.file for region in self.regions))
        self.everything = Subset.span(range(len(self.regions)))
        self.dependencies = Subset.of(region.index for region in self.regions if region.upgrade)
        self._blobs = Blobs(repository)
        self._lines: dict[Entry, list[bytes]] = {}
        self._pieces: dict[int, list[Region]] = {}
        self._names: dict[int, str] = {}

    def close(self) -> None:
        self._blobs.close()

    def __getitem__(self, index: int) -> Region:
        if index < len(self.regions):
            return self.regions[index]
        whole = self.whole(index)
        return self.pieces(whole)[index - self._piece_starts[whole]]

    def ids(self, subset: Subset) -> list[str]:
        return [region.id for region in self.in_order(subset)]

    def in_order(self, subset: Subset) -> list[Region]:
        """By path and line. The pieces of a region come where the region does."""
        return [self[index] for index in sorted(subset, key=self.whole)]

    def name(self, region: Region) -> str:
        """A short ASCII name made from the region's path, kind and content, for stored formats.

        It stays the same when other regions come, go or are cut differently. Equal regions of one
        file are told apart by their order. A piece's name is its region's, a dot, and its own.
        """
        if region.index not in self._names:
            whole = self.regions[self.whole(region.index)]
            if whole is region:
                prefix, siblings = "", [self.regions[index] for index in region.file.regions]
            else:
                prefix, siblings = f"{self.name(whole)}.", self.pieces(whole.index)
            seen: Counter[str] = Counter()
            for sibling in siblings:
                digest = self._digest(sibling)
                seen[digest] += 1
                ordinal = f"-{seen[digest]}" if seen[digest] > 1 else ""
                self._names[sibling.index] = prefix + digest + ordinal
        return self._names[region.index]

    def names(self, subset: Subset) -> list[str]:
        return [self.name(self[index]) for index in subset]

    def named(self, names: Iterable[str]) -> Subset:
        """The regions and pieces that have these names. Raises KeyError for an unknown one."""
        indexes = []
        for name in names:
            if name not in self._indexes:
                pieces = self.pieces(self._indexes[name.partition(".")[0]])
                self._indexes.update((self.name(piece), piece.index) for piece in pieces)
            indexes.append(self._indexes[name])
        return Subset.of(indexes)

    @cached_property
    def all_names(self) -> list[str]:
        return self.names(self.everything)

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {self.name(region): region.index for region in self.regions}

    def _digest(self, region: Region) -> str:
        entries = region.file.old, region.file.new
        if upgrade := region.upgrade:
            content = [ascii((upgrade.package, upgrade.old, upgrade.new)).encode()]
        elif region.kind is Kind.REGION:
            content = [b"".join(lines) for lines in self.text(region)]
        elif region.kind in (Kind.RENAME, Kind.MODE):  # the same whatever is edited in the file
            content = [fsencode(entry.path) for entry in entries if entry]
        else:
            content = [entry.object_id.encode() for entry in entries if entry]
        parts = [fsencode(region.path), region.kind.encode(), *content]
        return hashlib.sha256(b"".join(b"%d %b" % (len(p), p) for p in parts)).hexdigest()[:16]

    @cached_property
    def paths(self) -> frozenset[str]:
        """Every file that any candidate holds."""
        listing = self.repository.run("ls-tree", "-r", "-z", "--name-only", self.sides.full_tree)
        return frozenset(split_nul(listing)) | self.changed_paths

    @cached_property
    def changed_paths(self) -> frozenset[str]:
        paths = frozenset(e.path for file in self.files for e in (file.old, file.new) if e)
        return paths.union(*((*each.changed, *each.carried) for each in self.packages))

    def upgrades(self, subset: Subset) -> list[Upgrade]:
        return [r.upgrade for r in self.in_order(subset & self.dependencies) if r.upgrade]

    def content(self, entry: Entry | None) -> bytes:
        return self._blobs.read(entry) if entry else b""

    def lines(self, entry: Entry | None) -> list[bytes]:
        """Split as git does, on LF alone. A submodule has none."""
        if entry is None or entry.mode is Mode.SUBMODULE:
            return []
        if entry not in self._lines:
            self._lines[entry] = io.BytesIO(self.content(entry)).readlines()
        return self._lines[entry]

    def spans(self, region: Region) -> tuple[range, range]:
        """The region's old and new lines, which for an added or deleted text file are all."""
        old, new = region.file.old, region.file.new
        if region.kind in (Kind.ADDED, Kind.DELETED):
            data = self.content(old or new)
            if len(data) <= MAX_TEXT_BYTES and b"\0" not in data[:8000]:  # git's test for text
                return range(len(self.lines(old))), range(len(self.lines(new)))
        return region.old, region.new

    def text(self, region: Region) -> tuple[list[bytes], list[bytes]]:
        """The lines that the region removes and those that it adds."""
        old, new = self.spans(region)
        return (
            self.lines(region.file.old)[old.start : old.stop] if old else [],
            self.lines(region.file.new)[new.start : new.stop] if new else [],
        )

    def by_file(self, subset: Subset) -> dict[FileChange, list[Region]]:
        grouped = defaultdict(list)
        for region in self.in_order(subset):
            grouped[region.file].append(region)
        return grouped

    def overlay(self, off: Subset) -> Overlay:
        """The files in which the candidate differs from full."""
        files, reverted = dict(self.overlay_of_text(off)), set(self.upgrades(off))
        for each in self.packages:
            files |= each.files(reverted, files)
        return files

    def overlay_of_text(self, off: Subset) -> Overlay:
        """The same, but with every package at its version in full."""
        removed: dict[str, File | None] = {}
        written: dict[str, File | None] = {}
        for file, reverted in self.by_file(off - self.dependencies).items():
            if file.new:
                removed[file.new.path] = None
            if mixture := self.mix(file, reverted):
                written[mixture[0]] = mixture[1]
        return removed | written

    def mix(self, file: FileChange, reverted: Sequence[Region]) -> tuple[str, File] | None:
        """The path and content of one file with these of its regions, in order, reverted."""
        kinds = {region.kind for region in reverted}
        if Kind.ADDED in kinds:
            return None
        old, new = file.old or file.new, file.new or file.old
        assert old and new
        path = old.path if Kind.RENAME in kinds else new.path
        mode = old.mode if kinds & {Kind.MODE, Kind.TYPE} else new.mode
        if kinds & {Kind.BINARY, Kind.TYPE, Kind.SUBMODULE}:
            return path, File(mode, self.content(old))
        if Kind.REGION not in kinds:
            return path, File(mode, self.content(new))
        old_lines, new_lines = self.lines(file.old), self.lines(file.new)
        mixed: list[bytes] = []
        position = 0
        for region in reverted:
            mixed += new_lines[position : region.new.start]
            mixed += old_lines[region.old.start : region.old.stop]
            position = region.new.stop
        mixed += new_lines[position:]
        # Among single lines, a last line that had no newline can come to stand before another.
        ended = [line if line.endswith(b"\n") else line + b"\n" for line in mixed[:-1]]
        return path, File(mode, b"".join(ended + mixed[-1:]))

    @cached_property
    def clashes(self) -> list[tuple[int, int]]:
        """Pairs of regions in which the first can be reverted only together with the second.

        That happens where a file became a folder, or a folder became a file.
        """
        atomic = [r for r in self.regions if r.kind in (Kind.ADDED, Kind.DELETED, Kind.RENAME)]
        gone = {r.file.old.path: r.index for r in atomic if r.file.old}
        come = {r.file.new.path: r.index for r in atomic if r.file.new}

        def below(inner: dict[str, int], outer: dict[str, int]) -> list[tuple[int, int]]:
            return [
                (index, outer[folder])
                for path, index in inner.items()
                for folder in map(str, PurePosixPath(path).parents)
                if folder in outer
            ]

        return below(gone, come) + [(old, new) for new, old in below(come, gone)]

    def store(self, off: Subset) -> str:
        """Write a candidate to the repository as a tree."""
        known = {
            self.content(file.old): file.old.object_id for file in self.by_file(off) if file.old
        }
        overlay = self.overlay(off)
        entries = [
            Entry(path, file.mode, known.get(file.data) or self._write(file))
            for path, file in overlay.items()
            if file
        ]
        return write_tree(self.repository, entries, self.sides.full_tree, without=overlay)

    def _write(self, file: File) -> str:
        is_submodule = file.mode is Mode.SUBMODULE
        return file.data.decode() if is_submodule else self.repository.write_blob(file.data)

    def whole(self, index: int) -> int:
        """The region that a piece belongs to. A whole region belongs to itself."""
        if index < len(self.regions):
            return index
        return bisect_right(self._piece_starts, index) - 1

    def pieces(self, index: int) -> list[Region]:
        """The single-line edits of a hunk or new file; none if it cannot be split."""
        if index not in self._pieces:
            region = self.regions[index]
            splits = region.kind in (Kind.REGION, Kind.ADDED)
            edits = list(line_edits(*self.text(region))) if splits else []
            self._pieces[index] = [
                Region(
                    self._piece_starts[index] + number,
                    f"{region.id}.{number + 1}",
                    Kind.REGION,
                    region.file,
                    range(region.old.start + old.start, region.old.start + old.stop),
                    range(region.new.start + new.start, region.new.start + new.stop),
                )
                for number, (old, new) in enumerate(edits if len(edits) > 1 else [])
            ]
        return self._pieces[index]

    def complement(self, subset: Subset) -> Subset:
        """All other regions, and the other pieces of those that the subset holds pieces of."""
        split = Subset.of(map(self.whole, subset - self.everything))
        pieces = Subset.of(piece.index for whole in split for piece in self.pieces(whole))
        return (self.everything - split | pieces) - subset

    @cached_property
    def _piece_starts(self) -> list[int]:
        """The index of each region's first piece.

        Every region has room for one piece a line, so no index depends on what was split first.
        """
        sizes = (sum(map(len, self.spans(region))) for region in self.regions)
        return list(accumulate(sizes, initial=len(self.regions)))
