"""Note which of the project's files a Python process uses, and which lines of them it runs.

Each fact is appended to a file as it is learned, so a crash, a fork or a hang loses none.
tracing/python.py reads the file.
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
        self._heat: dict[CodeType, int] = {}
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
        if event == "exec":
            name = getattr(args[0], "co_filename", None)
        elif event == "open":
            name = os.fspath(args[0]) if isinstance(args[0], os.PathLike) else args[0]
        else:
            return
        path = self._in_project(name) if isinstance(name, str) and name != self._log else ""
        if path and path not in self._used:
            self._used.add(path)
            self._note("used", 0, path)

    def _path_of(self, code: CodeType) -> str:
        name = code.co_filename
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
        path = self._path_of(code)
        return None if path and self._visit(path, sys._getframe(1)) else self._disable

    def _on_call(self, frame: FrameType, event: str, arg: object) -> Any:
        code = frame.f_code
        is_traced = self._path_of(code) and self._heat.get(code, 0) < _HOT_EVENTS
        return self._on_line if is_traced else None

    def _on_line(self, frame: FrameType, event: str, arg: object) -> Any:
        code = frame.f_code
        if event == "line":
            is_new = self._visit(self._traced[code.co_filename], frame)
            heat = self._heat[code] = 0 if is_new else self._heat.get(code, 0) + 1
            frame.f_trace_lines = heat < _HOT_EVENTS
        return self._on_line


def _is_importing(frame: FrameType | None) -> bool:
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None
