"""The pieces of each changed file. Files are parsed and paired only once some are asked for."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import product, starmap

from git_diffbisect.diff import Changes, FileChange
from git_diffbisect.diff.pieces import Piece
from git_diffbisect.ecosystems.outline import outline_of
from git_diffbisect.ecosystems.syntax import MAX_PARSED_BYTES, language_of
from git_diffbisect.edits.document import Document
from git_diffbisect.edits.members import Member, members_of, paired, transferred
from git_diffbisect.edits.renames import Renames
from git_diffbisect.edits.reverting import Reverting
from git_diffbisect.files import Entry, Mode

_MOST_PREPARED = 300  # files; with more, pairing them may outlast the probe that it runs beside


class SyntaxAlignment:
    """Here "old" is the side that passes. With `onto_base` that is full, and base is "new"."""

    def __init__(self, changes: Changes, onto_base: bool = False) -> None:
        self._changes, self.onto_base = changes, onto_base
        self._document, self._members_of = cache(self._parse), cache(members_of)

    def prepare(self) -> Iterator[object]:
        files = self._changes.files
        if len(files) <= _MOST_PREPARED:
            for document in filter(None, starmap(self._document, product(files, (0, 1)))):
                yield self._members_of(document)
            yield self._moves

    def pieces(self, file: FileChange) -> list[Piece] | None:
        old, new = (side.get(file) for side in self._documents)
        if (old is None, new is None) != tuple(entry is None for entry in self._entries(file)):
            return None  # a side of it has no grammar
        has_only_moved = old in self._moves and not self._sources[file]
        if new is None or has_only_moved:
            return [] if self.related(file) else None
        origin = old or self._origins.get(new)
        if not (origin or self._sources[file]):
            return None  # it is really new
        with suppress(RecursionError):  # generated code can nest without end
            return self._reverting.of_file(origin, new)
        return None

    def related(self, file: FileChange) -> set[FileChange]:
        return self._exchanges[file] - {file}

    def _entries(self, file: FileChange) -> tuple[Entry | None, Entry | None]:
        return (file.new, file.old) if self.onto_base else (file.old, file.new)

    @cached_property
    def _documents(self) -> list[dict[FileChange, Document]]:
        files = self._changes.files
        return [{f: found for f in files if (found := self._document(f, side))} for side in (0, 1)]

    def _parse(self, file: FileChange, side: int) -> Document | None:
        entry = self._entries(file)[side]
        language = (
            entry and entry.mode in (Mode.REGULAR, Mode.EXECUTABLE) and language_of(entry.path)
        )
        if language and len(source := self._changes.content(entry)) <= MAX_PARSED_BYTES:
            return Document(file, outline_of(language, source))
        return None

    @cached_property
    def _members(self) -> tuple[list[Member], list[Member]]:
        old, new = (
            [member for document in side.values() for member in self._members_of(document)]
            for side in self._documents
        )
        return old, new

    @cached_property
    def _old_selves(self) -> dict[Member, Member]:
        with suppress(RecursionError):
            return paired(*self._members)
        return {}

    @cached_property
    def _sources(self) -> dict[FileChange, Counter[FileChange]]:
        """For each file of full, how many of its definitions came from each file of base."""
        sources: dict[FileChange, Counter[FileChange]] = {f: Counter() for f in self._changes.files}
        for new, old in self._old_selves.items():
            sources[new.document.file][old.document.file] += not new.is_local
        return sources

    @cached_property
    def _moves(self) -> dict[Document, Document]:
        """Maps a file of base to the added file that now holds most of its definitions."""
        olds, news = self._documents
        sizes = Counter(member.document.file for member in self._members[0] if not member.is_local)
        return {
            olds[source]: news[file]
            for file, sources in self._sources.items()
            for source, count in sources.most_common(1)
            if file not in olds and 2 * count > sizes[source]
        }

    @cached_property
    def _origins(self) -> dict[Document, Document]:
        return {new: old for old, new in self._moves.items()}

    @cached_property
    def _exchanges(self) -> dict[FileChange, set[FileChange]]:
        """For each file, those that it gave definitions to or took some from."""
        exchanges = {file: set(sources) for file, sources in self._sources.items()}
        for file, sources in self._sources.items():
            for source in sources:
                exchanges[source].add(file)
        return exchanges

    @cached_property
    def _reverting(self) -> Reverting:
        olds, news = self._members
        pairs = self._old_selves
        still_defined = {member.path[-1] for member in news}
        new_names = defaultdict[bytes, set[bytes]](set)
        for new, old in pairs.items():
            new_names[old.path[-1]].add(new.path[-1])
        renamed = {
            name: min(names)
            for name, names in new_names.items()
            if len(names) == 1 and name not in still_defined
        }
        return Reverting(
            {(member.document, member.node.id): member for member in (*olds, *news)},
            pairs | {old: new for new, old in pairs.items()},
            Renames.of_definitions(renamed),
            transferred(olds, pairs),
        )
