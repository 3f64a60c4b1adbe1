"""The two sides of the diff as code. Each is parsed when first needed, and once."""

from collections.abc import Container, Iterable
from copy import copy
from functools import cache
from pathlib import PurePosixPath

from git_diffbisect.diff import Changes, FileChange, Kind, Region
from git_diffbisect.ecosystems.outline import WORD, Block, Outline, outline_of
from git_diffbisect.ecosystems.syntax import MAX_PARSED_BYTES, Language, language_of, languages
from git_diffbisect.files import Entry
from git_diffbisect.subset import Subset


def words_in(lines: Iterable[bytes]) -> frozenset[bytes]:
    return frozenset(WORD.findall(b"\n".join(lines)))


def is_folder_module(path: str) -> bool:
    """Whether the file is imported by its folder's name. An import may leave out the suffix."""
    stem = PurePosixPath(path).stem
    return any(stem == language.folder_module for language in languages())


def module_name(path: str) -> bytes:
    """The last word by which an import would name this file."""
    file = PurePosixPath(path)
    name = file.parent.name if is_folder_module(path) else file.name.partition(".")[0]
    return b"".join(WORD.findall(name.encode(errors="replace"))[-1:])


class Side:
    """Base or full. The same questions are asked of both."""

    def __init__(self, changes: Changes, *, is_new: bool) -> None:
        self.is_new = is_new
        self._changes = changes
        self.outline = cache(self._outline)
        self.words = cache(self._words)
        self.code_lines = cache(self._code_lines)

    def entry(self, file: FileChange) -> Entry | None:
        return file.new if self.is_new else file.old

    def span(self, region: Region) -> range:
        return self._changes.spans(region)[self.is_new]

    def language(self, file: FileChange) -> Language | None:
        entry = self.entry(file)
        language = entry and language_of(entry.path)
        return (
            language if language and len(self._changes.content(entry)) <= MAX_PARSED_BYTES else None
        )

    def text(self, region: Region) -> list[bytes]:
        return self._changes.text(region)[self.is_new]

    def code(self, region: Region) -> list[bytes]:
        """The region's lines on this side, without comments where those can be told."""
        span = self.span(region)
        outline = span and self.outline(region.file)
        return outline.code[span.start : span.stop] if outline else self.text(region)[: len(span)]

    def _code_lines(self, region: Region) -> list[int]:
        numbered = zip(self.span(region), self.code(region), strict=True)
        return [line for line, text in numbered if text.strip()]

    def function(self, region: Region) -> Block | None:
        """The function that the region begins in, or is cut out of."""
        outline = self.outline(region.file)
        if outline is None or region.kind is not Kind.REGION:
            return None
        span = self.span(region)
        first = next(iter(self.code_lines(region)), None)
        return outline.function_at(max(span.start - 1, 0) if first is None else first)

    def _words(self, region: Region) -> frozenset[bytes]:
        return words_in(self.code(region))

    def _outline(self, file: FileChange) -> Outline | None:
        language = self.language(file)
        return outline_of(language, self._changes.content(self.entry(file))) if language else None


class Sources:
    def __init__(self, changes: Changes) -> None:
        self.changes = changes
        self.old = Side(changes, is_new=False)
        self.new = Side(changes, is_new=True)
        self.by_path = {e.path: file for file in changes.files for e in (file.old, file.new) if e}
        self._aligned: Container[FileChange] = ()

    def in_pieces(self, files: Container[FileChange]) -> "Sources":
        """The same code, with the aligned pieces of these files in the place of their hunks."""
        pieces = copy(self)
        pieces._aligned = files
        return pieces

    def regions(self, file: FileChange) -> list[Region]:
        pieces = self.changes.aligned(file) if file in self._aligned else None
        hunks = self.changes.regions[file.regions.start : file.regions.stop]
        return hunks if pieces is None else pieces

    def units(self, file: FileChange, off: Subset) -> list[Region]:
        """The file's regions by line, as finely as these sources or the candidate divide it."""
        if file not in self._aligned or self.changes.aligned(file) is None:
            return self.changes.units(file, off)
        hunks = map(self.changes.__getitem__, Subset.span(file.regions) & off)
        return sorted([*hunks, *self.regions(file)], key=lambda unit: unit.new.start)

    def is_compiled(self, file: FileChange) -> bool:
        """Whether all of the file must build, and not only what runs."""
        language = language_of(file.path)
        return bool(language and language.is_compiled)

    def opposite(self, side: Side) -> Side:
        return self.old if side.is_new else self.new
