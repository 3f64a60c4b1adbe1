"""Which files of a project are manifests."""

import posixpath
from collections import deque
from collections.abc import Iterable, Mapping

from git_diffbisect.reduce.manifests.kinds import KINDS, LOCKFILES
from git_diffbisect.reduce.manifests.manifest import Manifest
from git_diffbisect.reduce.manifests.patterns import matches


def manifests_in(files: Mapping[str, bytes], adapter: str) -> dict[str, Manifest]:
    """The manifests that parse, by path. `adapter` is "auto", "none" or one of ADAPTERS."""
    kinds = [kind for kind in KINDS if adapter in ("auto", kind.adapter)]
    waiting = deque((path, kind) for kind in kinds for path in files if _named(path, kind.files))
    found: dict[str, Manifest] = {}
    while waiting:
        path, kind = waiting.popleft()
        if path in found or path not in files or is_lockfile(path):
            continue
        try:
            found[path] = Manifest.read(files[path], kind.syntax, kind.entries)
        except (ValueError, RecursionError):
            continue
        waiting.extend(
            (posixpath.normpath(posixpath.join(posixpath.dirname(path), item.includes)), kind)
            for item in found[path].items
            if item.includes
        )
    return dict(sorted(found.items()))


def is_lockfile(path: str) -> bool:
    return _named(path, LOCKFILES)


def _named(path: str, globs: Iterable[str]) -> bool:
    return matches(path.split("/"), (f"**/{glob}" for glob in globs))
