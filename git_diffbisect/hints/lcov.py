"""Read the LCOV file that the user gives with --coverage."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.trace import Trace

_RECORD = re.compile(r"^\W*(?:SF:(.+?)|DA:(\d+),(\d+)\S*)\s*$", re.MULTILINE)


def read_lcov(file: Path, repository: Repository, paths: Collection[str]) -> Trace:
    project = ProjectPaths(paths, repository.prefix)
    lines: dict[str, set[int]] = defaultdict(set)
    path = None
    for source, line, count in _RECORD.findall(os.fsdecode(file.read_bytes())):
        if source:
            path = _in_project(source.replace("\\", "/"), project, paths)
        elif path:
            lines[path].update([int(line)] * bool(int(count)))
    if not lines:
        raise Refusal(
            "bad-coverage",
            f"{file} holds no LCOV record (SF: and DA: lines, in UTF-8) for a file of this "
            "project; have the coverage tool write the lcov format.",
        )
    ran = {path: frozenset(numbers) for path, numbers in lines.items()}
    return Trace(
        used=frozenset(path for path in ran if ran[path]),
        lines=ran,
        watched_suffixes=frozenset(PurePosixPath(path).suffix for path in ran),
    )


def _in_project(source: str, project: ProjectPaths, paths: Collection[str]) -> str | None:
    """The report may come from a checkout in another place, such as a CI job's."""
    parts = source.split("/")
    endings = ("/".join(parts[start:]) for start in range(1, len(parts)))
    return project.resolve(source) or next((path for path in endings if path in paths), None)
