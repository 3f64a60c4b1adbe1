"""Learn which changed code ran with no coverage tool, by having the code say so itself.

A mark is a statement at the top of a block. The first time that it runs, it makes an entry with
its own name in the folder that MARKS_VARIABLE names, so a later crash loses nothing. Without that
variable it does nothing. A mark adds no line, so stack traces read as they do in a plain run.

An ecosystem's `coverage.py` may define `MARKERS`, a tuple of `Marker`. A marker's tree-sitter
query has these captures:
  @function  If its text is not the same in base and full, its blocks are marked.
  @after     A mark goes after this node, and stands for the rest of the node's parent.
  @before    The same, but the mark goes before the node.
  @unmarked  No mark goes in here, and it may run even if the code around it does not.
"""

import hashlib
import os
from bisect import bisect_right
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate
from posixpath import dirname

from tree_sitter import Node

from git_diffbisect.diff import Changes, Kind
from git_diffbisect.ecosystems import gathered
from git_diffbisect.ecosystems.syntax import MAX_PARSED_BYTES, Language, is_test_path, language_of
from git_diffbisect.files import File, Mode
from git_diffbisect.git import split_nul
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace

Insertion = tuple[int, str]  # an offset in the source, and the text to put there
_Captures = dict[str, list[Node]]

# A folder that is compiled as one is left unmarked if it has this many bytes of source and less
# than this share of the hunks. Compiling it twice would take longer than the probes that it saves.
_LARGE_FOLDER = 256_000
_FEW_HUNKS = 0.25


@dataclass(frozen=True)
class Mark:
    name: str  # an identifier that no other mark has, in any version of any file
    number: int  # within its file, from 0
    prefix: str  # an identifier that the marks of one file share


@dataclass(frozen=True, eq=False)
class Marker:
    language: Language
    query: str
    statement: Callable[[Mark], str]
    # What the statements need elsewhere in their file. It is given the root of the syntax tree.
    support: Callable[[Node, Sequence[Mark]], Sequence[Insertion]] = lambda root, marks: ()
    compiles_folders: bool = False  # so one mark has a whole folder compiled again

    def parse(self, source: bytes) -> tuple[Node, _Captures]:
        root = self.language.parse(self.language.plain(source)).root_node
        return root, self.language.captures(self.query, root)


@dataclass(frozen=True)
class _Block:
    offset: int  # where its mark goes
    span: range  # the bytes that cannot run unless the mark does


class MarkedFile:
    def __init__(self, marker: Marker, path: str, source: bytes, unchanged: set[bytes]) -> None:
        self._bom = BOM_UTF8 * source.startswith(BOM_UTF8)  # it must stay before any insertion
        source = source.removeprefix(BOM_UTF8)
        self.marker, self._source = marker, source
        self._root, captures = marker.parse(source)
        changed = {node.id for node in captures.get("function", ()) if node.text not in unchanged}
        self._blocks = sorted(_blocks(captures, changed), key=lambda block: block.offset)
        self._unmarked = [range(*node.byte_range) for node in captures.get("unmarked", ())]
        prefix = "diffbisect_" + hashlib.sha256(os.fsencode(path) + source).hexdigest()[:12]
        self.marks = [Mark(f"{prefix}_{n}", n, prefix) for n in range(len(self._blocks))]
        self._offsets = list(accumulate((len(line) + 1 for line in source.split(b"\n")), initial=0))

    def text(self) -> bytes:
        offsets = (block.offset for block in self._blocks)
        insertions = [
            *self.marker.support(self._root, self.marks),
            *zip(offsets, map(self.marker.statement, self.marks), strict=True),
        ]
        parts, position = [self._bom], 0
        for offset, text in sorted(insertions, key=lambda insertion: insertion[0]):
            parts += self._source[position:offset], text.encode()
            position = offset
        return b"".join([*parts, self._source[position:]])

    def lines(self, fired: frozenset[str]) -> tuple[frozenset[int], frozenset[int]]:
        """The lines of the blocks that were entered, and those of the blocks that were not."""
        has_run: dict[int, bool] = {}
        for block, mark in zip(self._blocks, self.marks, strict=True):  # outer ones come first
            has_run |= dict.fromkeys(self._lines_within(block.span), mark.name in fired)
        ran = frozenset(line for line in has_run if has_run[line])
        unsure = (line for span in self._unmarked for line in self._lines_touching(span))
        return ran, frozenset(has_run.keys() - ran).difference(unsure)

    def _lines_touching(self, span: range) -> range:
        first, last = (bisect_right(self._offsets, end) for end in (span.start, span.stop - 1))
        return range(first, last + 1)

    def _lines_within(self, span: range) -> range:
        """A line such as `} else if (x) {` is left to the block around both branches."""
        lines = self._lines_touching(span)
        before = self._source[self._offsets[lines.start - 1] : span.start]
        after = self._source[span.stop : self._offsets[lines.stop - 1]]
        return range(lines.start + bool(before.strip()), lines.stop - bool(after.strip()))


class MarkedFiles:
    """The changed source files of full or of a base, with marks in their changed functions.

    `off` is empty for full. A base may keep some hunks, such as the tests at the end of a file.
    """

    def __init__(self, changes: Changes, off: Subset = EMPTY) -> None:
        self._files: dict[str, MarkedFile] = {}  # by the path that the diff gives this side
        self._last_lines: dict[str, int] = {}  # below a kept hunk, a line has another number
        self.overlay: dict[str, File] = {}
        chosen = changes.by_file(off) if off else {file: [] for file in changes.files}
        too_large = cache(partial(_folders_not_worth_marking, changes))
        for file, reverted in chosen.items():
            entry, other = (file.old, file.new) if off else (file.new, file.old)
            marker = entry and entry.mode is not Mode.SYMLINK and _marker_of(entry.path)
            # Source among the tests may be data that a test compares.
            if not entry or not marker or is_test_path(entry.path, changes.paths):
                continue
            if marker.compiles_folders and dirname(entry.path) in too_large(marker):
                continue
            mixture, opposite = changes.mix(file, reverted), changes.content(other)
            if not mixture or max(len(mixture[1].data), len(opposite)) > MAX_PARSED_BYTES:
                continue
            path, plain = mixture
            unchanged = {node.text or b"" for node in marker.parse(opposite)[1].get("function", ())}
            marked = MarkedFile(marker, path, plain.data, unchanged)
            if marked.marks:
                self._files[entry.path] = marked
                self.overlay[path] = File(plain.mode, marked.text())
                kept = changes.in_order(Subset.span(file.regions) - off) if off else ()
                starts = (region.old.start for region in kept if region.kind is Kind.REGION)
                self._last_lines[entry.path] = min(starts, default=len(plain.data))

    def read(self, trace: Trace | None) -> Trace:
        """Add the lines that the trace's marks stand for.

        If no mark of a language fired, the command may not have built these files at all, so
        nothing is said of them.
        """
        trace = trace or Trace()
        files = self._files
        working = {  # C and C++ count as one, by the statement that they share
            file.marker.statement
            for file in files.values()
            if any(mark.name in trace.marks for mark in file.marks)
        }
        lines, idle_lines = {}, {}
        for path, file in files.items():
            if file.marker.statement in working:
                lines[path], idle_lines[path] = (
                    frozenset(line for line in some if line <= self._last_lines[path])
                    for some in file.lines(trace.marks)
                )
        return Trace.union([trace, Trace(lines=lines, idle_lines=idle_lines)])


def _folders_not_worth_marking(changes: Changes, marker: Marker) -> set[str]:
    def is_built(path: str) -> bool:
        return _marker_of(path) is marker and not is_test_path(path, changes.paths)

    sizes = Counter[str]()
    for record in split_nul(changes.repository.run("ls-tree", "-rlz", changes.sides.full_tree)):
        facts, path = record.split("\t", 1)
        if (size := facts.split()[-1]).isdigit() and is_built(path):
            sizes[dirname(path)] += int(size)
    hunks = Counter(dirname(r.path) for r in changes.regions if is_built(r.path))
    few = _FEW_HUNKS * hunks.total()
    return {folder for folder in hunks if sizes[folder] > _LARGE_FOLDER and hunks[folder] < few}


def _marker_of(path: str) -> Marker | None:
    markers: tuple[Marker, ...] = gathered("coverage", "MARKERS")
    return next((marker for marker in markers if marker.language is language_of(path)), None)


def _blocks(captures: _Captures, changed: set[int]) -> Iterator[_Block]:
    """Of several places in one block, the mark takes the first @before or the last @after."""
    functions = {node.id for node in captures.get("function", ())}
    unmarked = {node.id for node in captures.get("unmarked", ())}
    before = sorted(captures.get("before", ()), key=lambda node: -node.start_byte)
    after = sorted(captures.get("after", ()), key=lambda node: node.end_byte)
    places = {node.parent: node.start_byte for node in before if not node.is_extra}
    places |= {node.parent: node.end_byte for node in after}
    for block, offset in places.items():
        around = list(_with_ancestors(block))
        ids = {node.id for node in around}
        if ids & changed and not ids & unmarked and not around[0].children[-1].is_missing:
            # The body of a function stands for its header too.
            owner = around[1] if around[1].id in functions else None
            span = range(*owner.byte_range) if owner else range(offset, around[0].end_byte)
            yield _Block(offset, span)


def _with_ancestors(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent
