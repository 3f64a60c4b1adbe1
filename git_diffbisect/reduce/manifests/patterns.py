"""Patterns for paths, of files and of items alike."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase


def matches(path: Sequence[str], patterns: Iterable[str]) -> bool:
    """A pattern has a glob for each step, joined by `/`. A leading `**` is any number of steps."""
    return any(_fits(path, pattern.split("/")) for pattern in patterns)


def _fits(path: Sequence[str], globs: Sequence[str]) -> bool:
    if globs[0] == "**":
        globs = globs[1:]
        path = path[-len(globs) :]
    return len(path) == len(globs) and all(map(fnmatchcase, path, globs))
