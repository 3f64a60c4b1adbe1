"""A pytest plugin that runs the focus and records each result. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import sys

from pluggy import HookimplMarker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from git_diffbisect.ecosystems.python.injected._diffbisect_tests import Recorder

hookimpl = HookimplMarker("pytest")  # pytest itself is only half imported when this loads

_NO_TESTS = 5
_FEW = 20  # tests that run sooner in one process than xdist can start its workers


@hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Iterator[None]:
    recorder = sys.modules["_diffbisect_tests"].Recorder
    if recorder.is_wanted():
        config.pluginmanager.register(_Plugin(config, recorder("pytest")))
    yield


class _Plugin:
    def __init__(self, config: Any, recorder: Recorder) -> None:
        self._config, self._recorder = config, recorder
        # Under xdist, the workers run the tests and send their reports to the controller.
        self._is_worker = hasattr(config, "workerinput")
        self._suites = {os.path.join(recorder.root, suite) for suite, _ in recorder.focus}
        config.add_cleanup(recorder.close)
        if recorder.focus:
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
        if recorder.is_narrow and len(recorder.focus) <= _FEW and not self._is_worker:
            config.option.numprocesses = 0

    @hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self._recorder.focus:
            items[:] = [i for i in items if self._recorder.selects(*self._test(i.nodeid))]

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed and not self._is_worker:
            self._recorder.record(self._test(report.nodeid)[0], "", report.longreprtext)

    @hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        self._recorder.begin(*self._test(item.nodeid))

    @hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Iterator[None]:
        made: Any = yield
        # These two styles leave the stack out.
        if call.excinfo and self._config.option.tbstyle in ("no", "line"):
            made.get_result().diffbisect_details = str(call.excinfo.getrepr(style="native"))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self._is_worker:
            return
        if report.failed:
            details = getattr(report, "diffbisect_details", None) or report.longreprtext
            self._recorder.record(*self._test(report.nodeid), details)
        elif report.when == "call" and (report.passed or hasattr(report, "wasxfail")):
            self._recorder.record(*self._test(report.nodeid), None)

    def pytest_runtest_logfinish(self) -> None:
        self._recorder.end()

    def pytest_sessionfinish(self, session: Any) -> None:
        self._recorder.end()
        if self._recorder.focus and session.exitstatus == _NO_TESTS:
            session.exitstatus = 0  # the focus may be in the command's next run of pytest

    @hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        """Skip the files that hold no test of the focus. pytest 7 renamed this hook's argument."""
        plugin = self

        class Current:
            def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
                return plugin._ignores(str(collection_path))

        class Old:
            def pytest_ignore_collect(self, path: Any) -> bool | None:
                return plugin._ignores(str(path))

        if self._suites:
            is_current = getattr(sys.modules["pytest"], "version_tuple", (6,)) >= (7,)
            self._config.pluginmanager.register(Current() if is_current else Old())

    def _ignores(self, path: str) -> bool | None:
        """None leaves the decision to the project's own rules."""
        path = os.path.dirname(path) if os.path.basename(path) == "__init__.py" else path
        is_related = any(
            f"{suite}/".startswith(f"{path}/") or path.startswith(f"{suite}/")
            for suite in self._suites
        )
        return None if is_related else True

    def _test(self, node_id: str) -> tuple[str, str]:
        file = os.path.join(str(self._config.rootdir), node_id.partition("::")[0])
        return os.path.relpath(file, self._recorder.root), node_id
