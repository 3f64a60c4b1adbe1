"""Hook into whichever test runner this Python goes on to import, and write down its results.

../../runners.py describes the files that are read and written.
"""

from __future__ import annotations

import os
import sys
from os import ftruncate, write  # bound now, before a test can mock them

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_VARIABLE = "DIFFBISECT_TESTS"
_HERE = os.path.dirname(__file__)


def start() -> None:
    hooks: dict[str, Callable[[Any], None]] = {"django.test.utils": _patch_databases}
    if _VARIABLE in os.environ:
        hooks["_pytest.config"], hooks["unittest"] = _add_plugin, _patch_unittest
        hooks["django.test.runner"], hooks["tox"] = _patch_django, _pass_through
    if not any(isinstance(finder, _AfterImport) for finder in sys.meta_path):
        sys.meta_path.insert(0, _AfterImport(hooks))


class Recorder:
    """The focus and the results of one run of one runner."""

    def __init__(self, runner: str) -> None:
        import json

        self._dumps = json.dumps  # bound now, before a test can mock it
        self._runner, self._folder = runner, os.environ[_VARIABLE]
        with open(f"{self._folder}/plan.json", encoding="utf-8") as file:
            plan = json.load(file)
        self.root: str = plan["root"]
        self._tests = [test for test in plan["focus"] or () if test["runner"] == runner]
        self.focus = {(test["suite"], test["name"]) for test in self._tests}
        self._whole_suites = [suite for suite, name in self.focus if not name]
        self.is_narrow = bool(self.focus) and not self._whole_suites
        self.is_forgiving: bool = plan["forgiving"]
        self.runs_past_failures = self.is_forgiving or bool(self.focus)
        self.has_failure = False
        self._seed: int = plan["seed"]
        flags, stem = os.O_WRONLY | os.O_CREAT | os.O_APPEND, f"{self._folder}/{os.getpid()}"
        self._results = os.open(f"{stem}.results", flags, 0o666)
        self._running = os.open(f"{stem}-running.results", flags, 0o666)

    @classmethod
    def is_wanted(cls) -> bool:
        return os.path.isfile(f"{os.environ.get(_VARIABLE)}/plan.json")

    def selects(self, suite: str, name: str) -> bool:
        return (suite, name) in self.focus or any(
            suite == whole or suite.startswith((f"{whole}/", f"{whole}."))
            for whole in self._whole_suites
        )

    def widen_focus(self, found: set[tuple[str, str]]) -> None:
        """A case that is missing may have been renamed, so all those beside it run."""
        for test in self._tests:
            if test["enclosing"] and (test["suite"], test["name"]) not in found:
                self.focus.add((test["suite"], test["enclosing"]))

    def take_seed(self) -> int:
        with open(f"{self._folder}/shuffled", "w"):
            return self._seed

    def begin(self, test: dict[str, Any]) -> None:
        """A test counts as failed until it ends, in case it takes the process with it."""
        os.environ.pop(_VARIABLE, None)  # a runner that the test starts is not the user's
        details = "Crash: the process ended during this test"
        self._write(self._running, **test, passed=False, details=details)

    def end(self) -> None:
        ftruncate(self._running, 0)

    def record_pass(self, test: dict[str, Any]) -> None:
        self._write(self._results, **test, passed=True)

    def record_failure(self, test: dict[str, Any], details: str, check: str = "") -> None:
        self.has_failure = True
        self._write(self._results, **test, passed=False, details=details, check=check)

    def forgive(self) -> bool:
        """For a run that reached its end. Returns whether it must now seem to have passed."""
        if self.is_forgiving and self.has_failure:
            write(self._results, b'{"forgiven": true}\n')
        return self.is_forgiving and self.has_failure

    def close(self) -> None:
        os.environ[_VARIABLE] = self._folder
        os.close(self._results)
        os.close(self._running)

    def _write(self, file: int, **entry: Any) -> None:
        line = self._dumps({"runner": self._runner, **entry})
        write(file, f"{line}\n".encode())


class _AfterImport:
    """A finder that calls a function with each of some modules, once that module has loaded."""

    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self._hooks = hooks

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name not in self._hooks:
            return None
        import importlib.util

        hook = self._hooks.pop(name)  # or the search below would come back here
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._hooks[name] = hook
        if spec and spec.has_location:
            execute = spec.loader.exec_module

            def execute_and_hook(module: Any) -> None:
                execute(module)
                if module.__name__ == name:  # a zip file's loader serves many modules
                    hook(module)

            spec.loader.exec_module = execute_and_hook
        return spec


def _load(name: str) -> Any:
    """A module beside this one, whose folder is kept off the project's path."""
    sys.path.append(_HERE)
    try:
        return __import__(name)
    finally:
        sys.path.pop()


def _add_plugin(config: Any) -> None:
    """PYTEST_PLUGINS would break a child that inherits it and cannot import the plugin."""
    config.default_plugins += (_load("_diffbisect_pytest").__name__,)


def _patch_unittest(unittest: Any) -> None:
    _load("_diffbisect_unittest").patch(unittest)


def _patch_django(module: Any) -> None:
    _load("_diffbisect_unittest").patch_django(module.DiscoverRunner)


def _patch_databases(utils: Any) -> None:
    _load("_diffbisect_django").patch(utils)


def _pass_through(tox: Any) -> None:
    """tox gives its commands only the variables that it knows, so ours are put back."""
    import subprocess

    ours = {name: value for name, value in os.environ.items() if name.startswith("DIFFBISECT_")}
    popen: Any = subprocess.Popen
    start_process = popen.__init__

    def start_with_ours(self: Any, *args: Any, env: Any = None, **options: Any) -> None:
        if env is not None:
            path = os.pathsep.join(filter(None, [_HERE, env.get("PYTHONPATH")]))
            env = {**env, **ours, "PYTHONPATH": path}
        start_process(self, *args, env=env, **options)

    popen.__init__ = start_with_ours
