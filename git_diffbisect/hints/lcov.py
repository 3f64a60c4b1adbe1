"""Read the LCOV file that the user gives with --coverage.

The format is that of "Tracefile format" in geninfo(1). As in lcov itself, the file may be gzipped,
KF is another name for SF, and a count may be written as a float.
"""

import gzip
import os
import re
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.trace import Trace

_RECORD = re.compile(r"^[ \t]*(?:[SK]F:(.*?)|DA:(\d{1,9}),([^,\s]+).*?)[ \t\r]*$", re.MULTILINE)
_POSITIVE = re.compile(r"[0.]*[1-9]")


def read_lcov(file: Path, repository: Repository, paths: Collection[str]) -> Trace:
    project = ProjectPaths(paths, repository.prefix)
    lines: dict[str, set[int]] = defaultdict(set)
    path = None
    for source, line, count in _RECORD.findall(_text(file)):
        if not line:
            path = _in_project(source.replace("\\", "/"), project, paths)
        elif path:
            lines[path].update([int(line)] * bool(_POSITIVE.match(count)))
    if not lines:
        raise Refusal(
            "bad-coverage",
            f"{file} holds no LCOV record (SF: and DA: lines) for a file of this "
            "project; have the coverage tool write the lcov format.",
        )
    ran = {path: frozenset(numbers) for path, numbers in lines.items()}
    return Trace(
        used=frozenset(path for path in ran if ran[path]),
        lines=ran,
        watched_suffixes=frozenset(PurePosixPath(path).suffix for path in ran),
    )


def _text(file: Path) -> str:
    data = file.read_bytes()
    with suppress(OSError, EOFError, zlib.error):  # it is not gzipped
        data = gzip.decompress(data)
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    return os.fsdecode(data.removeprefix(BOM_UTF8))


def _in_project(source: str, project: ProjectPaths, paths: Collection[str]) -> str | None:
    """The report may come from a checkout in another place, such as a CI job's."""
    parts = source.split("/")
    endings = ("/".join(parts[start:]) for start in range(1, len(parts)))
    return project.resolve(source) or next((path for path in endings if path in paths), None)
