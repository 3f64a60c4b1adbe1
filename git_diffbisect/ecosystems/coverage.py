"""Have the interpreters that a command starts record what they run."""

import os
from pathlib import Path

from git_diffbisect.ecosystems.javascript.coverage import read_v8_coverage
from git_diffbisect.ecosystems.python.coverage import read_python_log
from git_diffbisect.trace import Trace


class Recording:
    """`wanted` are the paths whose lines are of interest. With None, nothing is recorded."""

    def __init__(self, root: Path, folder: Path, wanted: frozenset[str] | None) -> None:
        self._root, self._folder, self._wanted = root, folder, wanted
        self.env: dict[str, str] = {}
        if wanted is not None:
            folder.mkdir()
            (folder / "wanted").write_bytes(os.fsencode("\0".join(wanted)))
            self.env = {"DIFFBISECT_TRACE": str(folder), "NODE_V8_COVERAGE": str(folder)}

    def finish(self) -> Trace | None:
        """None unless an interpreter ran some of the project's own code."""
        if self._wanted is None:
            return None
        files = [] if self._folder.is_symlink() else list(self._folder.glob("*"))
        files = [file for file in files if file.is_file() and not file.is_symlink()]
        traces = [read_python_log(file) for file in files if file.name == "python"]
        reports = [file for file in files if file.suffix == ".json"]
        traces += read_v8_coverage(reports, self._root, self._wanted)
        trace = Trace.union(traces)
        return trace if trace.watched_suffixes else None
