"""Keep the times of a candidate's folders from misleading a build tool.

make goes by a folder's time as by a file's. If `test/` is newer than the test program, `make test`
runs nothing and succeeds. Writing a candidate or undoing a probe must therefore not move that time.
"""

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from git_diffbisect.ecosystems.environment import Usage
from git_diffbisect.worktree.checkout import Checkout
from git_diffbisect.worktree.disk import joined, names_in, parents, status_of


class FolderTimes:
    """A folder has the time of the user's until an entry comes or goes, as a build may expect.

    One that the command names may be its goal, and so never becomes newer. `began` is always a time
    after the last build and before the sources were written, in nanoseconds.
    """

    def __init__(
        self, checkout: Checkout, usage: Usage, ignored: Collection[str], began: int
    ) -> None:
        self._checkout = checkout
        self._present = {*checkout.files, *checkout.folders}
        self._times: dict[str, int] = {}
        self._subfolders: defaultdict[str, set[str]] = defaultdict(set)
        words = " ".join((*usage.command, *usage.preparations)).replace(";", " ").split()
        prefix = usage.start.relative_to(usage.checkout)
        self._goals = {os.path.normpath(prefix / word) for word in words}
        untracked = set(ignored)
        for folder in checkout.folders:
            status = status_of(usage.checkout / folder)
            ours, theirs = (set(names_in(top / folder)) for top in (checkout.root, usage.checkout))
            is_alike = all(joined(folder, name) in untracked for name in ours ^ theirs)
            if status and (is_alike or folder in self._goals):
                self._set(folder, min(status.st_mtime_ns, began))
            else:
                self._renew(folder, began)

    def note(self, replaced: Iterable[str], began: int) -> None:
        """Take in the paths that were written or removed for a candidate."""
        for path in {each for file in replaced for each in (file, *parents(file))}:
            if self._checkout.holds(path) != (path in self._present):
                self._present ^= {path}
                self._renew(os.path.dirname(path), began)

    def restore(self, root: Path, folder: str = "") -> None:
        """Set the times of the candidate's folders below this one, as far as `root` has them."""
        for inner in self._subfolders.get(folder, ()):
            status = status_of(f"{root}/{inner}")
            if status and stat.S_ISDIR(status.st_mode) and inner in self._checkout.folders:
                if status.st_mtime_ns != (time := self._times[inner]):
                    os.utime(root / inner, ns=(time, time))
                self.restore(root, inner)

    def _renew(self, folder: str, began: int) -> None:
        self._set(folder, self._times.get(folder, 0) if folder in self._goals else began)

    def _set(self, folder: str, time: int) -> None:
        if folder:
            self._times[folder] = time
            self._subfolders[os.path.dirname(folder)].add(folder)
