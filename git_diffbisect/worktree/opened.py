"""Learn which changed files a traced probe opens, in whatever language it is written."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from git_diffbisect.ecosystems.syntax import language_of
from git_diffbisect.trace import Trace
from git_diffbisect.worktree.linux import OpenWatcher


class OpenedFiles:
    """Watches from when it is made. Code is watched too: that shows whether the watching works."""

    def __init__(self, root: Path, paths: Collection[str]) -> None:
        self._watcher = None
        if not all(language and not language.is_compiled for language in map(language_of, paths)):
            with suppress(OSError):
                self._watcher = OpenWatcher(root, paths)

    def added_to(self, trace: Trace | None) -> Trace | None:
        if not self._watcher:
            return trace
        return replace(trace or Trace(is_intrusive=False), opened=self._watcher.opened())
