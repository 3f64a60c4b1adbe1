"""Which of the changed files that are not code the test used, going by which were opened.

The system tells that a file was opened, but not by whom. A compiler that embeds a file, or a step
that copies it, opens it only when it has changed. That is so on base, where it was just reverted,
so only a file that was opened on neither side is known to be idle.
"""

import posixpath
import re
from collections import Counter

from git_diffbisect.diff import FileChange
from git_diffbisect.ecosystems.syntax import is_tool_file
from git_diffbisect.files import Mode
from git_diffbisect.hints.execution import Execution, Reach

# When more changed files of one ending are opened, it is a linter's or a copy step's doing.
_MOST_OPENED_BY_A_TEST = 8
_READ_BY_PACKAGERS = re.compile(r"(^|/)(README|CHANGE|LICEN[CS]E|AUTHORS)[^/]*$")


class DataFiles:
    def __init__(self, base: Execution, full: Execution) -> None:
        self._base, self._full = base, full
        watched = [side.opened for side in (base, full) if side.opened is not None]
        self._opened = frozenset[str]().union(*watched)
        self._counts = Counter(map(_suffix, self._opened))
        # Some systems report nothing, not even of the changed code.
        self._are_both_watched = len(watched) == 2 and bool(self._opened)

    def reach(self, file: FileChange) -> Reach:
        if is_tool_file(file.path):  # it is read whatever the test is
            return Reach.UNKNOWN
        traced = max(self._full.of_file(file), self._base.of_file(file))
        if traced is not Reach.UNKNOWN:
            return traced
        entries = [entry for entry in (file.old, file.new) if entry]
        if opened := [entry.path for entry in entries if entry.path in self._opened]:
            return Reach.RAN if any(map(self._is_opened_for_the_test, opened)) else Reach.UNKNOWN
        if any(entry.mode in (Mode.SYMLINK, Mode.SUBMODULE) for entry in entries):
            return Reach.UNKNOWN  # what is opened is the file that it leads to
        # A file that has only moved matters to nothing but what opens it.
        has_moved = file.old and file.new and file.old.object_id == file.new.object_id
        is_idle = self._are_both_watched or (has_moved and self._full.is_known)
        return Reach.IDLE if is_idle else Reach.UNKNOWN

    def _is_opened_for_the_test(self, path: str) -> bool:
        is_one_of_few = self._counts[_suffix(path)] <= _MOST_OPENED_BY_A_TEST
        return is_one_of_few and not _READ_BY_PACKAGERS.search(path)


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1]
