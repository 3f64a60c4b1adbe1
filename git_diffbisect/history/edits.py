"""What each of many commits did to its files, from one run of git."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from git_diffbisect.files import Entry, Mode
from git_diffbisect.git import Repository, split_nul

MAX_PATHSPECS = 2_000  # more would slow git down, and then overflow a command line

_DIFF = ("diff-tree", "--stdin", "--always", "--root", "-r", "-M", "--ignore-submodules=none")
_HUNKS = (
    *("-p", "-U0", "--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic"),
    *("--full-index", "--no-ext-diff", "--no-textconv", "--diff-filter=MR"),
)
# With no context, a line of content starts with a sign, so it cannot pass for either header.
_HEADER = re.compile(rb"\n(?:index (\w+)\.\.(\w+)|@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@)")

Step = tuple[str, str | None]  # a commit, and the one to compare it with; None below a root
Splice = tuple[range, int]  # the old lines, from 0, and how many stand in their place


@dataclass(frozen=True, slots=True)
class FileEdit:
    old: Entry | None
    new: Entry | None

    @property
    def paths(self) -> set[str]:
        return {entry.path for entry in (self.old, self.new) if entry}


def file_edits(repository: Repository, steps: Sequence[Step]) -> dict[Step, list[FileEdit]]:
    def entry(path: str, mode: str, object_id: str) -> Entry | None:
        return Entry(path, Mode(int(mode, 8)), object_id) if int(mode, 8) else None

    edits: list[list[FileEdit]] = []
    fields = iter(split_nul(repository.run(*_DIFF, "-z", stdin=_request(steps))))
    for header in fields:
        if not header.startswith(":"):
            edits.append([])
            continue
        old_mode, new_mode, old_id, new_id, status = header[1:].split()
        old_path = next(fields)
        new_path = next(fields) if status.startswith("R") else old_path
        edits[-1].append(
            FileEdit(entry(old_path, old_mode, old_id), entry(new_path, new_mode, new_id))
        )
    return dict(zip(steps, edits, strict=True))


def splices(
    repository: Repository, steps: Sequence[Step], paths: Collection[str]
) -> dict[tuple[str, str], list[Splice]]:
    """By old and new blob id. A binary file has none."""
    only = sorted(paths) if len(paths) <= MAX_PATHSPECS else []
    patch = repository.run(
        "--literal-pathspecs", *_DIFF, *_HUNKS, "--", *only, stdin=_request(steps)
    )
    found: dict[tuple[str, str], list[Splice]] = {}
    current: list[Splice] = []
    for old_id, new_id, start, removed, added in _HEADER.findall(patch):
        if old_id:
            current = found[old_id.decode(), new_id.decode()] = []
            continue
        count = int(removed or 1)
        first = int(start) - bool(count)
        current.append((range(first, first + count), int(added or 1)))
    return found


def _request(steps: Sequence[Step]) -> bytes:
    return "".join(" ".join(filter(None, step)) + "\n" for step in steps).encode()
