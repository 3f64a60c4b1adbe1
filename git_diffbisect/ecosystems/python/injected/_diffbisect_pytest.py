"""A pytest plugin that runs the focus and records each result. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import re
import sys

from pluggy import HookimplMarker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from git_diffbisect.ecosystems.python.injected._diffbisect_tests import Recorder

hookimpl = HookimplMarker("pytest")  # pytest itself is only half imported when this loads

_TESTS_FAILED, _NO_TESTS = 1, 5
_SUBTEST_COUNT = re.compile(r"contains \d+ failed subtests?")
_FEW = 20  # tests that run sooner in one process than xdist can start its workers


@hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Iterator[None]:
    recorder = sys.modules["_diffbisect_tests"].Recorder
    # Before version 7, pytest would refuse our hooks. It has no `version_tuple` either.
    if recorder.is_wanted() and hasattr(sys.modules.get("pytest"), "version_tuple"):
        config.pluginmanager.register(_Plugin(config, recorder("pytest")))
    yield


class _Plugin:
    def __init__(self, config: Any, recorder: Recorder) -> None:
        self._config, self._recorder = config, recorder
        # Under xdist, the workers run the tests and send their reports to the controller.
        self._is_worker = hasattr(config, "workerinput")
        self._suites = {os.path.join(recorder.root, suite) for suite, _ in recorder.focus}
        config.add_cleanup(recorder.close)
        self._twins: dict[str, list[Any]] = {}
        self._is_cut_short = False
        self._failures = 0
        # In every run, so that a doctest's failure reads the same in all of them.
        config.option.doctest_continue_on_failure = True
        self._pin_seed(config.option)
        if recorder.runs_past_failures:
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
        if recorder.is_narrow and len(recorder.focus) <= _FEW and not self._is_worker:
            config.option.numprocesses = 0

    def _pin_seed(self, option: Any) -> None:
        """pytest-randomly shuffles once it is installed, and pytest-random-order on request."""
        if getattr(option, "randomly_seed", None) == "default" and option.randomly_reorganize:
            option.randomly_seed = self._recorder.take_seed()
        if str(getattr(option, "random_order_seed", "")).startswith("default:"):
            bucket = option.random_order_bucket
            is_asked = option.random_order_enabled or not bucket.startswith("default:")
            if is_asked and bucket != "none":
                option.random_order_seed = f"default:{self._recorder.take_seed()}"

    def pytest_itemcollected(self, item: Any) -> None:
        self._twins.setdefault(item.nodeid, []).append(item)

    @hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self._recorder.focus:
            self._recorder.widen_focus({(self._suite(item.nodeid), item.nodeid) for item in items})
            items[:] = filter(self._selects, items)

    def _selects(self, item: Any) -> bool:
        test = self._test(item.nodeid, 0)
        names = test["name"], test["enclosing"] or test["name"]
        return any(self._recorder.selects(test["suite"], name) for name in names)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed and not self._is_worker:
            self._failures += 1
            suite = {"suite": self._suite(report.nodeid)}
            self._recorder.record_failure(suite, report.longreprtext)

    @hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        self._recorder.begin(self._test(item.nodeid, self._ordinal(item)))

    @hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        made: Any = yield
        report = made.get_result()
        if ordinal := self._ordinal(item):
            report.diffbisect_ordinal = ordinal
        if hasattr(report.longrepr, "reprlocation_lines"):  # a doctest's, whole in every style
            return
        # These two styles leave the stack out.
        if call.excinfo and self._config.option.tbstyle in ("no", "line"):
            report.diffbisect_details = str(call.excinfo.getrepr(style="native"))

    @hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        # A subtest's values would be quoted once more on their way to the controller.
        label = vars(report).setdefault("diffbisect_label", _subtest_label(report))
        if self._is_worker:
            return
        test = self._test(report.nodeid, getattr(report, "diffbisect_ordinal", 0))
        self._is_cut_short |= report.when == "???"  # its worker crashed
        if report.failed:
            self._failures += 1
            details = getattr(report, "diffbisect_details", None) or report.longreprtext
            if not _SUBTEST_COUNT.fullmatch(details):
                self._recorder.record_failure(test, details, label or "")
        elif (
            report.when == "call"
            and label is None
            and (report.passed or hasattr(report, "wasxfail"))
        ):
            self._recorder.record_pass(test)

    def pytest_keyboard_interrupt(self) -> None:
        """Also called for pytest.exit(), which may choose any exit code."""
        self._is_cut_short = True

    def pytest_runtest_logfinish(self) -> None:
        self._recorder.end()

    @hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        self._recorder.end()
        # pytest-cov counts a missed threshold as one more failure.
        is_whole = not (
            self._is_cut_short or session.shouldfail or session.testsfailed > self._failures
        )
        if session.exitstatus == _TESTS_FAILED and is_whole and self._recorder.forgive():
            session.exitstatus = 0
        if self._recorder.focus and session.exitstatus == _NO_TESTS:
            session.exitstatus = 0  # the focus may be in the command's next run of pytest

    @hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        """Skip the files that hold no test of the focus. None leaves it to the project's rules."""
        path = str(collection_path)
        path = os.path.dirname(path) if os.path.basename(path) == "__init__.py" else path
        is_related = any(
            f"{suite}/".startswith(f"{path}/") or path.startswith(f"{suite}/")
            for suite in self._suites
        )
        return True if self._suites and not is_related else None

    def _ordinal(self, item: Any) -> int:
        twins = self._twins.get(item.nodeid, [])
        return twins.index(item) if item in twins else 0

    def _test(self, node_id: str, ordinal: int) -> dict[str, Any]:
        file, _, inside = node_id.partition("::")
        function, is_case, _ = inside.partition("[")
        test = {"suite": self._suite(node_id), "name": node_id, "ordinal": ordinal}
        return {**test, "enclosing": f"{file}::{function}" if is_case else ""}

    def _suite(self, node_id: str) -> str:
        file = os.path.join(str(self._config.rootdir), node_id.partition("::")[0])
        return os.path.relpath(file, self._recorder.root)


def _subtest_label(report: Any) -> str | None:
    """None unless the report is a subtest's, from pytest 9 or from pytest-subtests."""
    if type(report).__name__.lower() != "subtestreport":
        return None
    return str(report.head_line[len(report.location[2]) :].strip())
