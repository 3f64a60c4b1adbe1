"""A finished search as plain data: all that any format shows, with no need of a probe or a diff.

These classes are also the stored format, so a new field needs a default and none is renamed.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from git_diffbisect.diff.merging import MergeSide
from git_diffbisect.diff.regions import Kind, Upgrade
from git_diffbisect.diff.sides import Sides
from git_diffbisect.failure.model import Place
from git_diffbisect.files import Entry, Mode
from git_diffbisect.history.commits import Commit
from git_diffbisect.measure.metric import Metric
from git_diffbisect.probe.driver import Tally
from git_diffbisect.report.asked import Asked, Words
from git_diffbisect.search.model import Purpose, Stop, Verdict
from git_diffbisect.subset import EMPTY, Subset


@dataclass(frozen=True, slots=True)
class Hunk:
    """A region or a piece of one. Its lines are numbered as in a hunk header."""

    index: int  # its number in a Subset
    id: str
    name: str  # from its path and content: see `Changes.name`
    kind: Kind
    path: str
    old_start: int
    old_lines: int
    new_start: int
    new_lines: int
    old_path: str | None = None  # in a renamed file
    commits: tuple[str, ...] = ()  # those of the range that wrote it
    side: MergeSide | None = None  # in a merge, unless the hunk was written while merging
    upgrade: Upgrade | None = None
    moved_from: Place | None = None  # in base, if a piece's old code stood somewhere else

    @property
    def whole_id(self) -> str:
        return self.id.partition(".")[0]

    @property
    def line(self) -> int | None:
        """Where to open the file in full. Removed lines stood just below it."""
        has_line = self.kind is Kind.REGION or (self.upgrade and self.new_lines)
        return max(self.new_start, 1) if has_line else None


def names_by_path(hunks: Iterable[Hunk]) -> dict[str, set[str]]:
    """The names that the hunks' files have in base and in full."""
    return {hunk.path: {hunk.path, hunk.old_path or hunk.path} for hunk in hunks}


@dataclass(frozen=True, slots=True)
class Line:
    """A line of a diff. `text` is the user's, and may hold anything."""

    sign: str  # "-", "+", " ", or "\\" for a remark such as a missing newline
    number: int | None  # in base for a removed line, else in full
    text: str


@dataclass(frozen=True)
class Diff:
    """A hunk as people read it."""

    note: str  # what an atomic change did
    lines: tuple[Line, ...]  # of a huge hunk, only the start of each side
    removed: int
    added: int
    replaces: tuple[str, ...] = ()  # the commits that wrote the removed lines
    ran: tuple[int, ...] | None = None  # the added lines that the broken tests ran, if known
    where_to_look: tuple[Line, ...] = ()  # the first of those, if the hunk is too large to read


@dataclass(frozen=True)
class Breakage:
    """A cause, with its failure as text."""

    culprits: Subset
    witness: Subset
    witness_minimal: bool
    summary: str
    excerpt: str
    tests: tuple[str, ...] = ()  # the broken tests that it explains
    # To show beside the culprits: others of the witness, and in a merge the other side's tests.
    companions: Subset = EMPTY
    values: tuple[str, ...] = ()  # the lines that give what was expected, and what came instead


@dataclass(frozen=True)
class ShortestCommand:
    """It runs little more than one broken test."""

    words: tuple[str, ...]
    folder: str  # where the search started, from the root


@dataclass(frozen=True)
class TestNames:
    """As the runner prints them."""

    __test__ = False  # so that runners do not collect this class

    broken: tuple[str, ...]
    already_failing: tuple[str, ...]
    never_passed: tuple[str, ...]
    lost: tuple[str, ...]
    are_findings: bool = False  # of a linter or a type checker
    flaky: tuple[str, ...] = ()
    # Of the whole command's run with the revert. None if there was none, or if that is not stored.
    still_failing: tuple[str, ...] | None = None
    not_run: tuple[str, ...] = ()
    stopped_early: bool = False
    from_record: bool = False


@dataclass(frozen=True)
class LoggedProbe:
    off: Subset
    purpose: Purpose
    verdict: Verdict
    exit_code: int | None
    memoized: bool
    other_failure: bool
    reason: str
    output: str  # its head and tail
    output_file: str | None
    focused: bool = False
    value: float | None = None
    commit: str = ""  # what was tried, if it was a commit. `off` is then what later ones wrote.


@dataclass(frozen=True)
class Edit:
    """What the revert does to one path. None: no such file."""

    path: str
    before: Entry | None
    after: Entry | None

    @property
    def is_submodule(self) -> bool:
        return any(entry and entry.mode is Mode.SUBMODULE for entry in (self.before, self.after))


@dataclass(frozen=True)
class Revert:
    """From full to the smallest candidate that was seen to pass. For a fix, from base."""

    tree: str
    edits: tuple[Edit, ...]
    patch: bytes  # empty if the files are huge
    holds_secret: bool = False  # so the patch is empty, in a report that is to be shared


@dataclass(frozen=True)
class Dependencies:
    """What a reader must know where the packages of base and full differ."""

    install: str = ""  # the command that installs the revert, for a shell in the user's folder
    moved_along: tuple[Upgrade, ...] = ()  # the package manager had to revert these too
    base_had_new_packages: bool = False


@dataclass(frozen=True)
class Inside:
    """The search between the two versions of a guilty package. Its paths start at that package."""

    package: str
    hunks: tuple[Hunk, ...] = ()
    culprits: tuple[str, ...] = ()  # their ids
    diffs: Mapping[str, Diff] = field(default_factory=dict)
    runs: int = 0
    obstacle: str = ""  # why it did not finish


@dataclass(frozen=True)
class Report:
    sides: Sides
    command: tuple[str, ...]  # empty for a manual search
    backend: Mapping[str, str]
    hunks: tuple[Hunk, ...]  # by path and line; pieces follow their region
    culprits: Subset
    cluster: Subset
    causes: tuple[Breakage, ...]
    alternatives: tuple[Subset, ...]
    kept: Subset
    never_passed: Subset
    passes: int
    confidence: float | None
    stop: Stop | None
    tally: Tally
    log: tuple[LoggedProbe, ...]
    revert: Revert | None  # None: the search ended before anything passed
    diffs: Mapping[str, Diff]  # by id, for the first hunks that the finding names
    commits: Mapping[str, Commit]  # by id, for those same hunks
    records: Mapping[str, str]  # by culprit's path: its decision records, as `why` words them
    leads: tuple[Breakage, ...] = ()  # with a cluster: each cured one failure, after those before
    lost: Subset = EMPTY  # of the culprits: changed tests that keep others from loading
    tests: TestNames | None = None  # None where the runner does not tell its tests apart
    unproven: Subset = EMPTY  # suspects that no probe showed to be needed
    was_misled: bool = False  # a probe left state that changed a later one's verdict
    side_verdicts: Mapping[MergeSide, Verdict] = field(default_factory=dict)  # of each by itself
    shortest_command: ShortestCommand | None = None
    dependencies: Dependencies = Dependencies()
    inside: Inside | None = None
    asked: Asked = Asked.BROKE
    metric: Metric | None = None
    unit: str = ""  # of the metric, where it is known
    secrets: tuple[str, ...] = ()  # those that it quotes, so that `show` can still mask them

    @property
    def is_fix(self) -> bool:
        return self.asked.base_fails

    @property
    def words(self) -> Words:
        return self.asked.words

    @property
    def failing_commit(self) -> str:
        """What the revert, or the fix, applies to."""
        return (self.is_fix and self.sides.base_commit) or self.sides.full_commit

    @property
    def suspects(self) -> Subset:
        """What the revert takes out: the culprits, or failing those the cluster."""
        return self.culprits | self.cluster

    @property
    def blamed(self) -> Subset:
        """The suspects, less the changed tests that are only reverted with them."""
        return self.suspects - self.lost - self.never_passed or self.suspects

    @property
    def still_failing(self) -> tuple[str, ...]:
        """The tests that fail in the whole command's run with the revert."""
        if not self.tests:
            return ()
        known = self.tests.still_failing
        return known if known is not None else self.tests.already_failing * bool(self.passes)

    @property
    def output_folder(self) -> str | None:
        folders = [os.path.dirname(probe.output_file) for probe in self.log if probe.output_file]
        return os.path.commonpath(folders) if folders else None

    def named(self, subset: Subset) -> list[Hunk]:
        return [self.hunks[place] for place in sorted(map(self._places.__getitem__, subset))]

    def companions(self, cause: Breakage) -> list[Hunk]:
        """Those of another side than the culprits come first: they are the clash's other end."""
        sides = {hunk.side for hunk in self.named(cause.culprits)}
        shown = {hunk.whole_id for hunk in self.named(self.blamed)}
        others = self.named(cause.companions | cause.witness)
        hunks = (hunk for hunk in others if hunk.id in self.diffs and hunk.whole_id not in shown)
        return sorted(hunks, key=lambda hunk: hunk.side in sides)

    def ids(self, subset: Subset) -> list[str]:
        return [hunk.id for hunk in self.named(subset)]

    @cached_property
    def regions(self) -> list[Hunk]:
        """The hunks that are not pieces. Their indexes are their places in this list."""
        return [hunk for hunk in self.hunks if hunk.id == hunk.whole_id]

    @cached_property
    def _places(self) -> dict[int, int]:
        return {hunk.index: place for place, hunk in enumerate(self.hunks)}
