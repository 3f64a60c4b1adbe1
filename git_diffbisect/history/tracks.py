"""Follow one file's lines through edits and merges. It knows nothing of git."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from git_diffbisect.diff.regions import Kind

# A writer is a commit's rank in the range, from 1 for the oldest.
NOBODY = 0  # the line is as in base
OUTSIDER = -1  # it differs through commits that are not in the range

# The line of base that it is, or whose place it took, and its writer.
Line = tuple[int | None, int]


@dataclass(frozen=True)
class Track:
    """One version of a file, and who made it differ from base."""

    origin: str | None = None  # its path in base
    lines: Sequence[Line] = ()
    removers: Mapping[int, int] = field(default_factory=dict)  # by line of base
    # Who renamed it, changed its mode and so on. Under REGION, all who edited it.
    marks: Mapping[Kind, frozenset[int]] = field(default_factory=dict)

    def spliced(self, splices: Sequence[tuple[range, int]], writer: int) -> "Track":
        lines: list[Line] = []
        removers = dict(self.removers)
        position = 0
        for old, added in splices:
            lines += self.lines[position : old.start]
            # A rewritten line passes to its last writer, as in `git blame`.
            places = [place for place, _ in self.lines[old.start : old.stop]]
            lines += [(place, writer) for place in places[:added]]
            lines += [(None, writer)] * (added - len(places))
            removers.update((place, writer) for place in places[added:] if place is not None)
            position = old.stop
        lines += self.lines[position:]
        return replace(self, lines=lines, removers=removers).marked(Kind.REGION, writer)

    def marked(self, kind: Kind, writer: int) -> "Track":
        """Renames and edits add up. Of any other kind only the last still shows."""
        earlier = self.by(kind) if kind in (Kind.RENAME, Kind.REGION) else frozenset()
        return replace(self, marks={**self.marks, kind: earlier | {writer}})

    def by(self, kind: Kind) -> frozenset[int]:
        return self.marks.get(kind, frozenset()) - {OUTSIDER}

    def writers(self, old: range, new: range) -> set[int]:
        """Who wrote these lines, and who took away those of base."""
        found = {writer for _, writer in self.lines[new.start : new.stop]}
        found.update(self._fates.get(place, NOBODY) for place in old)
        return found - {NOBODY}

    @cached_property
    def _fates(self) -> dict[int | None, int]:
        return dict([*self.removers.items(), *self.lines])


def merged(views: Sequence[Track], merge: int) -> Track:
    """Join the merge's file as seen from each parent. The merge keeps only what none explains."""
    lines = [
        next((line for line in choices if line[1] != merge), choices[0])
        for choices in zip(*(view.lines for view in views), strict=False)
    ]
    removers: dict[int, int] = {}
    for view in views:
        for place, writer in view.removers.items():
            if place not in removers or (writer > 0 and removers[place] in (merge, OUTSIDER)):
                removers[place] = writer
    marks = {}
    for kind in {kind for view in views for kind in view.marks}:
        everyone = frozenset[int]().union(*(view.by(kind) for view in views))
        is_own = all(merge in view.by(kind) for view in views)
        marks[kind] = everyone if is_own else everyone - {merge}
    origin = next((view.origin for view in views if view.origin is not None), None)
    return Track(origin, lines, removers, marks)
