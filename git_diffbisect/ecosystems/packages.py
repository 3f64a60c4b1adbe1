"""The interface of each ecosystem's `packages.py`: its manifests, and what its tools install.

Such a module may define any of these tuples:
  MANIFESTS  a ManifestKind for each kind of file that lists dependencies, modules or scripts
  LOCKFILES  globs for the names of lockfiles
  INSTALLED  the names of folders that hold installed packages
  CACHES     the names of folders that a tool makes again by itself
  MARKERS    the names of files which show that the folder around them holds installed packages
"""

import json
import posixpath
from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from git_diffbisect.ecosystems import gathered
from git_diffbisect.ecosystems.formats.items import Format, Item, TextSpan


@dataclass(frozen=True)
class ManifestKind:
    adapter: str  # its name for `reduce --adapter`
    files: tuple[str, ...]  # globs for the end of a path
    format: Format
    # Patterns for the paths of the items that are entries, such as `dependencies/*`. Each has a
    # glob for each step. A leading `**` is any number of steps, and `#` is an element of an array.
    entries: tuple[str, ...]


class Manifest:
    """One file and its entries. Raises ValueError if the content does not parse."""

    def __init__(self, kind: ManifestKind, content: bytes) -> None:
        self._format, self._content = kind.format, content
        self._encoding = json.detect_encoding(content)  # by the BOM; PowerShell's > writes UTF-16
        self.text = content.decode(self._encoding, "surrogateescape")
        self.entries: list[Item] = []  # none lies inside another
        for item in kind.format.items(self.text):
            is_inner = self.entries and _holds(self.entries[-1], item)
            if _matches(item.path, kind.entries) and not is_inner:
                self.entries.append(item)

    def text_of(self, entry: Item) -> str:
        return "\n".join(part.span.of(self.text) for part in entry.parts)

    def without(self, entries: Collection[Item]) -> bytes:
        return self.replaced([(cut, "") for cut in self._format.cuts(self.text, entries)])

    def replaced(self, edits: Iterable[tuple[TextSpan, str]]) -> bytes:
        """The file with other text in these spans. Every other byte is the original's."""
        # Both of these would write a BOM of their own, in this machine's byte order.
        order = "be" if self._content.startswith((b"\xfe\xff", b"\0\0\xfe\xff")) else "le"
        bare = {"utf-8-sig": "utf-8", "utf-16": f"utf-16-{order}", "utf-32": f"utf-32-{order}"}

        def offset(characters: int) -> int:
            return len(self.text[:characters].encode(self._encoding, "surrogateescape"))

        kept, position = [], 0
        for span, text in sorted(edits, key=lambda edit: edit[0]):
            kept.append(self._content[position : offset(span.start)])
            kept.append(text.encode(bare.get(self._encoding, self._encoding), "surrogateescape"))
            position = offset(span.end)
        return b"".join([*kept, self._content[position:]])


def adapters() -> tuple[str, ...]:
    return tuple(dict.fromkeys(kind.adapter for kind in gathered("packages", "MANIFESTS")))


def manifests_in(files: Mapping[str, bytes], adapter: str) -> dict[str, Manifest]:
    """The manifests that parse, by path. `adapter` is "auto", "none" or one of `adapters()`."""
    kinds = [k for k in gathered("packages", "MANIFESTS") if adapter in ("auto", k.adapter)]
    waiting = deque((path, kind) for kind in kinds for path in files if is_named(path, kind.files))
    found: dict[str, Manifest] = {}
    while waiting:
        path, kind = waiting.popleft()
        if path in found or path not in files or is_lockfile(path):
            continue
        try:
            found[path] = Manifest(kind, files[path])
        except (ValueError, RecursionError):
            continue
        waiting.extend(
            (posixpath.normpath(posixpath.join(posixpath.dirname(path), item.includes)), kind)
            for item in found[path].entries
            if item.includes
        )
    return dict(sorted(found.items()))


def kind_of(path: str) -> ManifestKind:
    kinds: tuple[ManifestKind, ...] = gathered("packages", "MANIFESTS")
    return next(kind for kind in kinds if is_named(path, kind.files))


def is_lockfile(path: str) -> bool:
    return is_named(path, gathered("packages", "LOCKFILES"))


def installed_folders() -> tuple[str, ...]:
    return gathered("packages", "INSTALLED")


def cache_folders() -> tuple[str, ...]:
    return gathered("packages", "CACHES")


def without_installed(paths: Sequence[str]) -> list[str]:
    """Leave out what lies in a folder that a marker file shows to hold installed packages."""
    markers = tuple(f"/{name}" for name in gathered("packages", "MARKERS"))
    folders = tuple(f"{posixpath.dirname(path)}/" for path in paths if path.endswith(markers))
    return [path for path in paths if not path.startswith(folders)]


def under(parents: Iterable[str], *patterns: str) -> tuple[str, ...]:
    """Each pattern after each parent, to keep a table of manifests short."""
    return tuple(parent + pattern for parent in parents for pattern in patterns)


def _holds(outer: Item, inner: Item) -> bool:
    return any(part.span.start <= inner.span.start < part.span.end for part in outer.parts)


def is_named(path: str, globs: Iterable[str]) -> bool:
    return _matches(path.split("/"), (f"**/{glob}" for glob in globs))


def _matches(path: Sequence[str], patterns: Iterable[str]) -> bool:
    return any(_fits(path, pattern.split("/")) for pattern in patterns)


def _fits(path: Sequence[str], globs: Sequence[str]) -> bool:
    if globs[0] == "**":
        globs = globs[1:]
        path = path[-len(globs) :]
    return len(path) == len(globs) and all(map(fnmatchcase, path, globs))
