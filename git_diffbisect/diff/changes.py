"""The regions between base and full, and the exact files of any mixture of the two."""

import io
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import accumulate
from pathlib import PurePosixPath

from git_diffbisect.diff.cutting import cut
from git_diffbisect.diff.naming import Naming
from git_diffbisect.diff.pieces import Alignment, line_edits
from git_diffbisect.diff.regions import FileChange, Kind, PackageFiles, Region, Upgrade
from git_diffbisect.diff.sides import Sides
from git_diffbisect.diff.splicing import Lines, swapped
from git_diffbisect.files import Entry, File, Mode, Overlay
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.git.blobs import Blobs
from git_diffbisect.git.trees import MAX_TEXT_BYTES, changed_files, path_of, write_tree
from git_diffbisect.subset import Subset

_SPARE_INDEXES = 16  # for the pieces that only stand near a hunk


class Changes:
    """A candidate is named by its `off` set: the regions of full that are reverted in it.

    A region's pieces have indexes too, after those of all whole regions. An aligned piece in `off`
    always means that its splices are made. For `fix` they go into base's text, and so apply it.
    """

    def __init__(
        self,
        repository: Repository,
        sides: Sides,
        packages: Sequence[PackageFiles] = (),
        align: Callable[["Changes"], Alignment] | None = None,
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
        self.naming = Naming(self)
        self.alignment = align(self) if align else None
        self.onto_base = bool(self.alignment and self.alignment.onto_base)
        self.aligned, self.aligned_in = cache(self._align), cache(self._aligned_in)
        self._failing = cache(lambda f: Lines(self.lines(f.old if self.onto_base else f.new)))

    def close(self) -> None:
        self._blobs.close()

    def __getitem__(self, index: int) -> Region:
        if index < len(self.regions):
            return self.regions[index]
        whole = self.regions[self.whole(index)]
        number, lines = index - self._piece_starts[whole.index], self._size(whole)
        if number < lines:
            return self.pieces(whole.index)[number]
        return self.aligned_in(whole)[number - lines]

    def ids(self, subset: Subset) -> list[str]:
        return [region.id for region in self.in_order(subset)]

    def in_order(self, subset: Subset) -> list[Region]:
        """By path and line. The pieces of a region come where the region does."""
        return [self[index] for index in sorted(subset, key=self.whole)]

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
        """The lines that the region removes and those that it adds.

        A piece's source is given as it is written into the failing side's file.
        """
        old, new = self.spans(region)
        removed = self.lines(region.file.old)[old.start : old.stop] if old else []
        added = self.lines(region.file.new)[new.start : new.stop] if new else []
        if not region.piece:
            return removed, added
        written = self._failing(region.file).changed(region.piece)[1]
        return (removed, written) if self.onto_base else (written, added)

    def size(self, regions: Subset) -> int:
        """How many lines it takes out and puts in to revert them."""
        return sum(self._size(self[index]) for index in regions)

    def _size(self, region: Region) -> int:
        if region.piece:
            return self._failing(region.file).size(region.piece)
        return sum(map(len, self.spans(region)))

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

    def overlay_at(self, commit: str, kept: Subset) -> Overlay:
        """The files in which a commit differs from full, but for those that are wholly kept."""
        files = (file for file in self.by_file(kept) if Subset.span(file.regions) <= kept)
        staying = {entry.path for file in files for entry in (file.old, file.new) if entry}
        return {
            path: File(theirs.mode, self.content(theirs)) if theirs else None
            for ours, theirs in changed_files(self.repository, self.sides.full_tree, commit)
            if (path := path_of(ours, theirs)) not in staying
        }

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
        return path, File(mode, self._mixed_text(file, reverted))

    def _mixed_text(self, file: FileChange, reverted: Sequence[Region]) -> bytes:
        """The failing side's text, with splices made and some hunks taken from the other side."""
        hunks = [region for region in reverted if not region.piece]
        swaps, other = {hunk.index: (hunk.new, hunk.old) for hunk in hunks}, file.old
        if len(hunks) == len(reverted):
            return swapped(self.lines(file.new), self.lines(other), swaps.values())
        if self.onto_base:
            applied = (self.regions[index] for index in file.regions if index not in swaps)
            swaps, other = {hunk.index: (hunk.old, hunk.new) for hunk in applied}, file.new
        # A hunk prevails over the pieces that lie in it.
        pieces = (r.piece for r in reverted if r.piece and self.whole(r.index) not in swaps)
        taken = [own for own, others in swaps.values() if own or others]
        lines = self._failing(file).spliced_around(pieces, taken)
        return swapped(lines, self.lines(other), swaps.values())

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

    def units(self, file: FileChange, off: Subset) -> list[Region]:
        """The file's regions by line, with those that a candidate splits as their pieces."""
        hunks = self.regions[file.regions.start : file.regions.stop]
        pieces = [self[i] for i in off - self.everything if self.whole(i) in file.regions]
        if not any(piece.piece for piece in pieces):
            split = {self.whole(piece.index) for piece in pieces}
            return [u for h in hunks for u in (self.pieces(h.index) if h.index in split else [h])]
        units = [*(hunk for hunk in hunks if hunk.index in off), *(self.aligned(file) or ())]
        return sorted(units, key=lambda unit: unit.new.start)

    def _aligned_in(self, whole: Region) -> list[Region]:
        pieces = self.aligned(whole.file) or ()
        return [piece for piece in pieces if self.whole(piece.index) == whole.index]

    def _align(self, file: FileChange) -> list[Region] | None:
        """The file's aligned pieces. Each belongs to the nearest hunk."""
        pieces = self.alignment.pieces(file) if self.alignment else None
        hunks = [r for r in map(self.__getitem__, file.regions) if any(self.spans(r))]
        if pieces is None or not hunks:
            return None
        spans = [self.spans(hunk)[not self.onto_base] for hunk in hunks]
        ends = [span.stop - bool(span) for span in spans]
        found, counts = list[Region](), Counter[Region]()
        for piece in sorted(pieces, key=lambda piece: piece.splices[0].start):
            own = self._failing(file).changed(piece)[0]
            hunk = hunks[min(bisect_left(ends, own.start), len(hunks) - 1)]
            index = self._piece_starts[hunk.index] + self._size(hunk) + counts[hunk]
            if index == self._piece_starts[hunk.index + 1]:
                return None
            counts[hunk] += 1
            source = piece.source if piece.origin is file else range(0)
            old, new = (own, source) if self.onto_base else (source, own)
            name = f"{hunk.id}.{counts[hunk]}"
            found.append(Region(index, name, Kind.REGION, file, old, new, piece=piece))
        return sorted(found, key=lambda region: region.index)

    def complement(self, subset: Subset) -> Subset:
        """From what a candidate applies to base to its `off` set, or back."""
        aligned = Subset.of(index for index in subset - self.everything if self[index].piece)
        split = Subset.of(map(self.whole, subset - self.everything - aligned))
        lines = Subset.of(line.index for whole in split for line in self.pieces(whole))
        return (self.everything - split | lines) - subset | aligned

    def switched(self, subset: Subset) -> Subset:
        """From how a candidate differs from the failing side to its `off` set, or back."""
        return self.complement(subset) if self.onto_base else subset

    def lacking(self, off: Subset) -> Subset:
        """The regions and pieces of full that a candidate does not have."""
        spliced = (index for index in off - self.everything if self[index].piece)
        split = Subset.of(map(self.whole, spliced if self.onto_base else ()))
        pieces = Subset.of(p.index for whole in split for p in self.aligned_in(self[whole]))
        return off - split - pieces | pieces - off

    @cached_property
    def _piece_starts(self) -> list[int]:
        """The index of each region's first piece.

        Each has room for its lines and then for its aligned pieces, so no index depends on what
        was split first.
        """
        sizes = (2 * self._size(region) + _SPARE_INDEXES for region in self.regions)
        return list(accumulate(sizes, initial=len(self.regions)))
