"""Make unittest's runner, and those built on it, run the focus and record each result."""

from __future__ import annotations

import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from git_diffbisect.ecosystems.python.injected._diffbisect_tests import Recorder


def patch(unittest: Any) -> None:
    new_recorder = sys.modules["_diffbisect_tests"].Recorder
    run, matches = unittest.TextTestRunner.run, unittest.TestLoader._match_path

    def run_focus(runner: Any, suite: Any) -> Any:
        if not new_recorder.is_wanted():
            return run(runner, suite)
        recorder = new_recorder("unittest")
        ordinals = _ordinals(suite)
        if recorder.runs_past_failures:
            runner.failfast = False
            if hasattr(suite, "subsuites"):  # Django's --parallel
                suite.failfast = False
        if recorder.focus:
            _keep_focus(suite, recorder)
        make_result = runner._makeResult
        runner._makeResult = lambda: _recording(make_result(), recorder, ordinals)
        try:
            result = run(runner, suite)
            for test, text in result.errors:
                if not isinstance(test, unittest.TestCase):
                    recorder.record_failure({"suite": _module_of_fixture(test)}, text, str(test))
            is_forgiven = not result.shouldStop and recorder.forgive()
            if is_forgiven:  # whoever chooses the exit code goes by these
                result.failures, result.errors, result.unexpectedSuccesses = [], [], []
            if (recorder.focus or is_forgiven) and not result.testsRun:
                result.skipped.append((suite, "not run"))  # or Python 3.12 would exit with 5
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
        is_narrow = recorder.is_narrow and "doctest" not in stems  # any module may load those
        is_needed = not is_narrow or os.path.splitext(name)[0] in stems
        return is_needed and matches(loader, name, *rest)

    unittest.TextTestRunner.run, unittest.TestLoader._match_path = run_focus, matches_focus


def patch_django(runner_class: Any) -> None:
    new_recorder = sys.modules["_diffbisect_tests"].Recorder
    set_up = getattr(runner_class, "setup_shuffler", None)  # since Django 4.0
    if not set_up:
        return

    def set_up_with_seed(runner: Any) -> None:
        if runner.shuffle is None and new_recorder.is_wanted():  # False means no shuffling
            recorder = new_recorder("unittest")
            runner.shuffle = recorder.take_seed()
            recorder.close()
        set_up(runner)

    runner_class.setup_shuffler = set_up_with_seed


def _ordinals(suite: Any) -> dict[int, int]:
    """By the `id` of each test, since twins compare equal."""
    counts: dict[tuple[str, str], int] = {}
    ordinals = {}
    for test in _tests_in(suite):
        key = _test(test)
        ordinals[id(test)] = counts[key] = counts.get(key, -1) + 1
    return ordinals


def _tests_in(suite: Any) -> Iterator[Any]:
    if not hasattr(suite, "_tests"):
        yield suite
    for inner in getattr(suite, "_tests", ()):
        yield from _tests_in(inner)


def _keep_focus(suite: Any, recorder: Recorder) -> bool:
    """Prune a suite in place, so that its own class still runs it. Returns whether it stays."""
    if not hasattr(suite, "_tests"):
        module, name = _test(suite)
        is_unloaded = not name and any(f"{m}.".startswith(f"{module}.") for m, _ in recorder.focus)
        return is_unloaded or recorder.selects(module, name)
    tests = getattr(suite, "subsuites", suite._tests)
    tests[:] = [test for test in tests if _keep_focus(test, recorder)]
    return True


def _recording(result: Any, recorder: Recorder, ordinals: dict[int, int]) -> Any:
    start, stop = result.startTest, result.stopTest
    lists = result.failures, result.errors, result.unexpectedSuccesses, result.skipped
    sizes = [0] * len(lists)

    def fields(test: Any) -> dict[str, Any]:
        module, name = _test(test)
        return {"suite": module, "name": name, "ordinal": ordinals.get(id(test), 0) if name else 0}

    def start_test(test: Any) -> None:
        sizes[:] = map(len, lists)
        recorder.begin(fields(test))
        start(test)

    def stop_test(test: Any) -> None:
        stop(test)
        failures, errors, surprises, skips = (lists[n][size:] for n, size in enumerate(sizes))
        sizes[:] = map(len, lists)
        failed = failures + errors + [(test, "Unexpected success")] * len(surprises)
        if failed and type(test).__module__ == "doctest":  # its examples depend on one another
            failed = [(test, "\n".join(text for _, text in failed))]
        for check, text in failed:  # a subtest's name is its test's and then its label
            recorder.record_failure(fields(test), text, str(check)[len(str(test)) :].strip())
        if not failed and all(skipped is not test for skipped, _ in skips):
            recorder.record_pass(fields(test))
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
