"""Note which of the project's files a Python process uses, and which lines of them it runs.

Each fact is appended to a file as it is learned, so a crash, a fork or a hang loses none.
../coverage.py reads the file.
"""

from __future__ import annotations

import os
import sys
from os import close, fsencode, write
from os import open as open_file  # bound now, before a test can mock them

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_IMPORT_VISITS = 20  # a line that runs more often during imports is given up on
_HOT_EVENTS = 200_000  # a function that runs this many lines with none new is left in peace
_TOOL_ID = 4

_started: list[_Tracer] = []


def start(worktree: str) -> None:
    folder = os.environ.get("DIFFBISECT_TRACE", "")
    if not _started and os.path.isfile(f"{folder}/wanted"):
        _started.append(_Tracer(worktree, folder))


class _Tracer:
    def __init__(self, worktree: str, folder: str) -> None:
        self._root = worktree + "/"
        self._log = f"{folder}/python"
        with open(f"{folder}/wanted", "rb") as file:
            self._wanted = set(os.fsdecode(file.read()).split("\0"))
        self._used: set[str] = set()
        self._traced: dict[str, str] = {}  # by a code's file name: its path, if it is wanted
        self._visits: dict[tuple[str, int], int] = {}
        self._foreign: set[object] = set()  # the files of modules that are not wanted
        self._watchers: dict[tuple[str, int], Any] = {}
        sys.addaudithook(self._audit)
        monitoring = getattr(sys, "monitoring", None)
        if monitoring is None:
            import threading

            threading.settrace(self._on_call)
            sys.settrace(self._on_call)
        elif monitoring.get_tool(_TOOL_ID) is None:
            self._disable = monitoring.DISABLE
            monitoring.use_tool_id(_TOOL_ID, "git-diffbisect")
            monitoring.register_callback(_TOOL_ID, monitoring.events.LINE, self._on_monitored_line)
            monitoring.set_events(_TOOL_ID, monitoring.events.LINE)

    def _note(self, kind: str, line: int, path: str) -> None:
        try:
            file = open_file(self._log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
            write(file, fsencode(f"{kind} {line} {path}\0"))
            close(file)
        except OSError:
            return

    def _in_project(self, name: str) -> str:
        try:
            path = os.path.abspath(name)
            if path.startswith(self._root) and path.endswith(".py"):
                path = os.path.realpath(path)  # a strict editable install is a tree of links
        except OSError:  # the test has deleted its own folder
            return ""
        return path[len(self._root) :] if path.startswith(self._root) else ""

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event not in ("exec", "open"):
            return
        if event == "exec":
            name = getattr(args[0], "co_filename", None)
        else:
            name = os.fspath(args[0]) if isinstance(args[0], os.PathLike) else args[0]
        if event == "exec" and isinstance(name, str) and "/site-packages/" in name:
            folder, _, inner = name.rpartition("/site-packages/")
            package = f"{folder}/site-packages/{inner.partition('/')[0]}"
            if package not in self._used:
                self._used.add(package)
                self._note("package", 0, package)
        path = self._in_project(name) if isinstance(name, str) and name != self._log else ""
        if path and path not in self._used:
            self._used.add(path)
            self._note("used", 0, path)

    def _path_of(self, name: str) -> str:
        if name not in self._traced:
            path = self._in_project(name)
            self._traced[name] = path if path in self._wanted else ""
        return self._traced[name]

    def _visit(self, path: str, frame: FrameType) -> bool:
        """Returns whether there is more to learn of this line."""
        key = path, frame.f_lineno
        visits = self._visits.get(key, 0)
        if visits >= _IMPORT_VISITS:
            return False
        is_import = _is_importing(frame)
        if not (is_import and visits):
            self._note("import" if is_import else "line", frame.f_lineno or 0, path)
        self._visits[key] = visits + 1 if is_import else _IMPORT_VISITS
        return True

    def _on_monitored_line(self, code: CodeType, line: int) -> object:
        path = self._path_of(code.co_filename)
        return None if path and self._visit(path, sys._getframe(1)) else self._disable

    def _on_call(self, frame: FrameType, event: str, arg: object) -> Any:
        # Reading f_code calls every audit hook, so most frames are dismissed by their module.
        module = frame.f_globals.get("__file__")
        if module.__class__ is str and module in self._foreign:
            return None
        code = frame.f_code
        path = self._path_of(code.co_filename)
        if not path:
            if module == code.co_filename:
                self._foreign.add(module)
            return None
        key = path, code.co_firstlineno
        if key not in self._watchers:
            self._watchers[key] = self._watcher(key)
        return self._watchers[key]

    def _watcher(self, function: tuple[str, int]) -> Any:
        """The local trace function for one function's frames."""
        known: set[int] = set()
        heat = 0

        def on_line(frame: FrameType, event: str, arg: object) -> Any:
            nonlocal heat
            if frame.f_lineno in known:
                heat += 1
                if heat > _HOT_EVENTS:
                    frame.f_trace_lines = False
                    self._watchers[function] = None
            elif event == "line":
                heat = 0
                if not self._visit(function[0], frame):
                    known.add(frame.f_lineno)
            return on_line

        return on_line


def _is_importing(frame: FrameType | None) -> bool:
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None
