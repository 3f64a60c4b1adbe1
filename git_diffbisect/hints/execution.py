"""How far the test got into each region, on the side where that was recorded."""

from enum import IntEnum
from functools import cache
from pathlib import PurePosixPath

from git_diffbisect.diff import FileChange, Kind, Region
from git_diffbisect.ecosystems.outline import Block, Outline
from git_diffbisect.hints.sources import Side
from git_diffbisect.trace import Trace


class Reach(IntEnum):
    UNLOADED = 0  # the file
    IDLE = 1  # the file was loaded, but these lines did not run
    UNKNOWN = 2
    DECLARED = 3  # they ran only to define a function that was never called
    IMPORTED = 4  # they ran only while their module was imported
    RAN = 5


class Execution:
    def __init__(self, side: Side, trace: Trace | None, has_stack: bool) -> None:
        self.side, self._has_stack = side, has_stack
        self._trace = trace or Trace()
        self.opened = self._trace.opened
        self.is_known = bool(self._trace.lines or self._trace.watched_suffixes)
        self.of = cache(self._of)
        self.of_file = cache(self._of_file)
        self.of_function = cache(self._of_function)

    def _of_file(self, file: FileChange) -> Reach:
        entry = self.side.entry(file)
        if self._idle_lines(file) is not None:
            return Reach.RAN if self.lines(file) else Reach.UNKNOWN
        if entry and (entry.path in self._trace.used or entry.path in self._trace.lines):
            return Reach.RAN
        suffix = PurePosixPath(entry.path if entry else file.path).suffix
        return Reach.UNLOADED if suffix in self._trace.watched_suffixes else Reach.UNKNOWN

    def lines(self, file: FileChange) -> frozenset[int] | None:
        """The lines that ran, from 1, if they were recorded."""
        entry = self.side.entry(file)
        return self._trace.lines.get(entry.path) if entry else None

    def _idle_lines(self, file: FileChange) -> frozenset[int] | None:
        """The lines that did not run, if the file also has lines of which nothing is known."""
        entry = self.side.entry(file)
        return self._trace.idle_lines.get(entry.path) if entry else None

    def sure_lines(self, file: FileChange) -> frozenset[int]:
        """From 0. With no trace, a stack shows at least that the lines outside functions run."""
        outline = self.side.outline(file)
        if outline and self._has_stack and not self.is_known:
            bodies = (block.body for block in outline.blocks if block.is_function)
            return frozenset(range(len(outline.code))).difference(*bodies)
        # A tracer may report only the first line of a function's header or an import.
        ran = {line - 1 for line in self.lines(file) or () if outline and line <= len(outline.code)}
        if not outline or not ran:
            return frozenset()
        headers = (range(b.lines.start, b.body.start) for b in outline.blocks if b.is_function)
        spans = (span for span in (*headers, *outline.imports) if span.start in ran)
        return frozenset(ran.union(*spans) - {-1})

    def _of(self, region: Region) -> Reach:
        if self.lines(region.file) is None or not self.side.span(region):
            return self.of_file(region.file)
        lines = self.side.code_lines(region)
        if region.kind is not Kind.REGION:
            loaded = min(Reach.IMPORTED, self.of_file(region.file))
            return max(loaded, self.of_lines(region.file, lines))
        return self.of_lines(region.file, lines)

    def of_lines(self, file: FileChange, lines: list[int]) -> Reach:
        outline = self.side.outline(file)
        reach = Reach.IDLE
        for line in lines:
            reach = max(reach, self._of_line(file, outline, line))
            if reach is Reach.RAN:
                return reach
        # A tracer may say nothing of the middle of a long literal.
        if outline and lines and reach is Reach.IDLE and self._idle_lines(file) is None:
            start = outline.statement_start(lines[0])
            if outline.function_at(start) is outline.function_at(lines[0]):
                return self._of_line(file, outline, start)
        return reach

    def _of_function(self, file: FileChange, function: Block) -> Reach:
        return max((self._recorded(file, line) for line in function.body), default=Reach.IDLE)

    def _of_line(self, file: FileChange, outline: Outline | None, line: int) -> Reach:
        reach = self._recorded(file, line)
        function = outline and outline.function_at(line)
        # A header counts when its function is called. Marks have already allowed for that.
        if function and line < function.body.start and self._idle_lines(file) is None:
            called = self.of_function(file, function)
            return Reach.DECLARED if called is Reach.IDLE and reach > Reach.IDLE else called
        return reach

    def _recorded(self, file: FileChange, line: int) -> Reach:
        entry = self.side.entry(file)
        if entry and line + 1 in (self.lines(file) or ()):
            on_import = line + 1 in self._trace.import_lines.get(entry.path, ())
            return Reach.IMPORTED if on_import else Reach.RAN
        idle = self._idle_lines(file)
        return Reach.IDLE if idle is None or line + 1 in idle else Reach.UNKNOWN
