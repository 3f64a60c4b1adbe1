"""Make unittest's runner, and those built on it, run the focus and record each result."""

from __future__ import annotations

import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from git_diffbisect.ecosystems.python.injected._diffbisect_tests import Recorder


def patch(unittest: Any) -> None:
    new_recorder = sys.modules["_diffbisect_tests"].Recorder
    run, matches = unittest.TextTestRunner.run, unittest.TestLoader._match_path

    def run_focus(runner: Any, suite: Any) -> Any:
        if not new_recorder.is_wanted():
            return run(runner, suite)
        recorder = new_recorder("unittest")
        if recorder.focus:
            runner.failfast = False
            _keep_focus(suite, recorder)
        make_result = runner._makeResult
        runner._makeResult = lambda: _recording(make_result(), recorder)
        try:
            result = run(runner, suite)
            for test, text in result.errors:
                if not isinstance(test, unittest.TestCase):
                    recorder.record(_module_of_fixture(test), "", text)
            if recorder.focus and not result.testsRun:  # or Python 3.12 would exit with 5
                result.skipped.append((suite, "not in focus"))
            return result
        finally:
            del runner._makeResult
            recorder.close()

    def matches_focus(loader: Any, name: str, *rest: Any) -> bool:
        """Discovery imports only the modules of a narrow focus."""
        if not new_recorder.is_wanted():
            return bool(matches(loader, name, *rest))
        recorder = new_recorder("unittest")
        recorder.close()
        stems = {module.rpartition(".")[2] for module, _ in recorder.focus}
        is_needed = not recorder.is_narrow or os.path.splitext(name)[0] in stems
        return is_needed and matches(loader, name, *rest)

    unittest.TextTestRunner.run, unittest.TestLoader._match_path = run_focus, matches_focus


def _keep_focus(suite: Any, recorder: Recorder) -> bool:
    """Prune a suite in place, so that its own class still runs it. Returns whether it stays."""
    if not hasattr(suite, "_tests"):
        module, name = _test(suite)
        is_unloaded = not name and any(f"{m}.".startswith(f"{module}.") for m, _ in recorder.focus)
        return is_unloaded or recorder.selects(module, name)
    suite._tests[:] = [test for test in suite._tests if _keep_focus(test, recorder)]
    return True


def _recording(result: Any, recorder: Recorder) -> Any:
    start, stop = result.startTest, result.stopTest
    lists = result.failures, result.errors, result.unexpectedSuccesses, result.skipped
    sizes = [0] * len(lists)

    def start_test(test: Any) -> None:
        sizes[:] = map(len, lists)
        recorder.begin(*_test(test))
        start(test)

    def stop_test(test: Any) -> None:
        stop(test)
        failures, errors, surprises, skips = (lists[n][size:] for n, size in enumerate(sizes))
        sizes[:] = map(len, lists)
        texts = [text for _, text in failures + errors] + ["Unexpected success"] * len(surprises)
        if texts or all(skipped is not test for skipped, _ in skips):  # a subtest may be skipped
            recorder.record(*_test(test), texts[0] if texts else None)
        recorder.end()

    result.startTest, result.stopTest = start_test, stop_test
    return result


def _test(test: Any) -> tuple[str, str]:
    """The module and the name. A module that failed to import is a test with no name."""
    if type(test).__name__ != "_FailedTest":
        return type(test).__module__, str(test)
    # Of a module that the command line names, unittest tells only the last part.
    part = test._testMethodName
    named = (re.match(rf"[\w./]*\b{re.escape(part)}\b", word) for word in sys.argv[1:])
    return next((found[0].replace("/", ".") for found in named if found), part), ""


def _module_of_fixture(holder: Any) -> str:
    """From `setUpClass (module.Class)` or `setUpModule (module)`."""
    fixture, _, owner = str(holder).rstrip(")").partition(" (")
    return owner.rpartition(".")[0] if fixture.endswith("Class") else owner
