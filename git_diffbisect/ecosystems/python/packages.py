"""Python's manifests, lockfiles and virtual environments."""

import re
import shlex
from collections.abc import Iterator

from git_diffbisect.ecosystems.formats.items import Format, Item, TextSpan
from git_diffbisect.ecosystems.formats.readers import TOML
from git_diffbisect.ecosystems.packages import ManifestKind, under

# As in pip, a backslash continues any line but one that is all comment. What pip-compile writes
# below it, `# via` and a list, belongs to it.
_LOGICAL_LINE = re.compile(r"(?:(?![ \t]*#)[^\n]*\\\r?\n)*[^\r\n]*(?:\r?\n +# (?:via|  )[^\r\n]*)*")
_CONTINUATION = re.compile(r"\\(?:\r?\n|\Z)")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_INCLUDE = re.compile(r"(?:-[rc]|--(?:requirement|constraint)[=\s])\s*(.+)")


def _requirement_items(text: str) -> Iterator[Item]:
    """The logical lines of a pip requirements file, each with its continuations."""
    for found in _LOGICAL_LINE.finditer(text):
        line, span = (
            _COMMENT.sub("", _CONTINUATION.sub("", found[0])).strip(),
            TextSpan(*found.span()),
        )
        if include := _INCLUDE.match(line):
            yield Item(("include",), span, includes=shlex.split(include[1])[0])
        elif line.startswith("-") and not line.startswith(("-e", "--editable")):
            yield Item(("option",), span)
        elif line:
            yield Item(("requirement",), span)


MANIFESTS = (
    ManifestKind(
        "python",
        ("pyproject.toml",),
        TOML,
        (
            "build-system/requires/#",
            "project/dependencies/#",
            "project/optional-dependencies/*/#",
            "project/*scripts/*",
            "project/entry-points/*/*",
            "dependency-groups/*/#",
            "tool/poetry/*dependencies/*",
            "tool/poetry/group/*/dependencies/*",
            "tool/poetry/extras/*/#",
            "tool/poetry/scripts/*",
            "tool/pdm/dev-dependencies/*/#",
            "tool/hatch/envs/*/*dependencies/#",
            "tool/uv/*-dependencies/#",
            "tool/uv/sources/*",
            "tool/uv/workspace/members/#",
        ),
    ),
    ManifestKind(
        "python",
        (*under(("*requirements*", "requirements/*"), ".txt", ".in"), "constraints*.txt"),
        Format(_requirement_items),
        # Options stay: without its --index-url, a probe would install a stranger's package.
        ("requirement", "include"),
    ),
    ManifestKind("pipenv", ("Pipfile",), TOML, ("*packages/*", "scripts/*", "requires/*")),
)
LOCKFILES = ("*requirements*[._-]lock.txt", "pylock.toml", "pylock.*.toml")
INSTALLED = (".venv", ".tox", ".nox")
CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")
MARKERS = ("pyvenv.cfg",)
