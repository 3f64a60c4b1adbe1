"""Find the project's file behind a path as some tool printed it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from itertools import takewhile
from urllib.parse import unquote

from git_diffbisect.failure.model import Frame


class ProjectPaths:
    def __init__(self, paths: Collection[str], start: str) -> None:
        self._paths = frozenset(paths)
        self._start = start
        self._by_ending: dict[str, list[str]] = {}

    def resolve(self, printed: str, *, rooted: bool = False, folder: str = "") -> str | None:
        """The path from the root, or None for a file that is not the project's.

        `rooted` is for tools that print absolute paths, which arrive here relative to the root.
        `folder` chooses among files of one name: the one whose folder ends most like it.
        """
        if printed.startswith("file://"):
            url = unquote(printed.removeprefix("file://").partition("?")[0])
            return url.lstrip("/") if url.lstrip("/") in self._paths else None
        if printed.startswith("/"):
            return None
        plain = posixpath.normpath(printed)
        exact = [posixpath.normpath(posixpath.join(self._start, printed)), plain]
        if not folder:
            for path in reversed(exact) if rooted else exact:
                if path in self._paths:
                    return path
        matches = self._ending_in(re.sub(r"^(?:\.\./)+", "", plain))
        if folder and matches:
            return max(matches, key=lambda path: (_shared_ending(path, folder), path in exact))
        matches = [path for path in matches if path.startswith(self._start)] or matches
        return matches[0] if len(matches) == 1 else None

    def frame(
        self, printed: str, line: str | int, function: str = "", *, rooted: bool = False
    ) -> Frame:
        path = self.resolve(printed, rooted=rooted)
        return Frame(path or printed.removeprefix("file://"), int(line), bool(path), function)

    def _ending_in(self, ending: str) -> list[str]:
        if ending not in self._by_ending:
            namesakes = self._by_name.get(posixpath.basename(ending), [])
            self._by_ending[ending] = [p for p in namesakes if f"/{p}".endswith(f"/{ending}")]
        return self._by_ending[ending]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in sorted(self._paths):
            by_name[path.rpartition("/")[2]].append(path)
        return by_name


def _shared_ending(path: str, folder: str) -> tuple[int, int]:
    """How many folder names end both alike, then how few of the path's are left over."""
    own = path.split("/")[-2::-1]
    shared = sum(takewhile(bool, map(str.__eq__, own, reversed(folder.split("/")))))
    return shared, shared - len(own)
