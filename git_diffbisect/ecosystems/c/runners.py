"""CTest, and GoogleTest by itself or under CTest.

CTest is read from its verbose output: its XML report cuts what a test printed, does not say how a
test died, and is not written under `ninja test`. A suite is one of CTest's own tests. It holds a
test of the same name, and those of GoogleTest if its program uses that.
"""

import os
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from git_diffbisect.ecosystems import wrappers
from git_diffbisect.ecosystems.c import console
from git_diffbisect.ecosystems.command_line import UsersCommand, as_pattern
from git_diffbisect.ecosystems.generic.junit_xml import reported_cases
from git_diffbisect.ecosystems.runners import SHUFFLED, Plan, Runner
from git_diffbisect.failure.results import Result, Test

_CTEST, _GTEST = "ctest", "gtest"
_INJECTED = Path(__file__).with_name("injected")
_LONGEST_PATTERN = 20_000  # CTest compiles a pattern into at most 64 KiB
_LONGEST_VARIABLE = 100_000  # Linux allows 128 KiB


def _prepare_ctest(plan: Plan) -> dict[str, str]:
    if not wrappers.has_manifest(plan, "CMakeLists.txt"):
        return {}
    suites = sorted({test.suite for test in plan.focus_of(_CTEST)})
    pattern = "|".join(f"^{re.escape(suite)}$" for suite in suites)
    focus = [pattern] if 0 < len(os.fsencode(pattern)) < _LONGEST_PATTERN else []
    added = wrappers.install(plan, _INJECTED, focus)
    makefile = str(shutil.copy(_INJECTED / "test-target.mk", wrappers.folder_of(plan)))
    if shlex.quote(makefile) == makefile:  # make has no way to quote a path
        added["MAKEFILES"] = f"{makefile} {plan.env.get('MAKEFILES', '')}".strip()
    return added | {"CTEST_OUTPUT_ON_FAILURE": "1"}


def _prepare_gtest(plan: Plan) -> dict[str, str]:
    added = {} if "GTEST_OUTPUT" in plan.env else {"GTEST_OUTPUT": f"xml:{plan.folder}/gtest/"}
    added |= {} if "GTEST_RANDOM_SEED" in plan.env else {"GTEST_RANDOM_SEED": str(plan.seed)}
    added |= {"GTEST_FAIL_FAST": "0"} if plan.forgiving else {}
    alone, under_ctest = plan.focus_of(_GTEST), plan.focus_of(_CTEST)
    names = [test.name or f"{test.suite}.*" for test in alone]
    names += [test.selector or "*" for test in under_ctest]
    names += [f"{test.enclosing}/*" for test in alone + under_ctest if test.enclosing]
    # These two characters belong to the filter's own syntax.
    pattern = ":".join(re.sub("[-:]", "?", name) for name in names)
    # Ours replaces the user's filter, so it may name only tests that theirs has let run.
    widens = "*" in pattern and "GTEST_FILTER" in plan.env
    if names and "*" not in names and not widens and len(pattern.encode()) < _LONGEST_VARIABLE:
        added |= {"GTEST_FILTER": pattern, "GTEST_FAIL_FAST": "0"}
    return added


def _ctest_results(plan: Plan, output: str) -> Iterator[Result]:
    """A build tool starts CTest by its full path, and so leaves no log."""
    for log in (logs := list(wrappers.logs(plan, "ctest"))):
        yield from wrappers.forgiven(log, _printed_results(plan, wrappers.lines_of(log)))
    if not logs and " Start " in output:
        yield from _printed_results(plan, wrappers.lines_of(output))


def _printed_results(plan: Plan, lines: Sequence[str]) -> Iterator[Result]:
    _note_shuffling(plan, lines)
    # With --repeat, the last attempt decides.
    last = {case.number: case for case in console.ctest_cases(lines)}
    seen = Counter[str]()
    for _, case in sorted(last.items()):
        whole = Test(_CTEST, case.name, case.name, ordinal=seen[case.name])
        seen[case.name] += 1
        yield from _program_results(case, whole, plan.focus_of(_CTEST))


def _note_shuffling(plan: Plan, lines: Sequence[str]) -> None:
    note = f"Note: Randomizing tests' orders with a seed of {plan.seed} ."
    if any(note in line for line in lines):
        (plan.folder / SHUFFLED).touch()


def _enclosing(name: str) -> str:
    """Of a GoogleTest with a parameter, such as All/Rows.AreOne/1."""
    return name.rpartition("/")[0] if "/" in name.partition(".")[2] else ""


def _program_results(program: console.Case, whole: Test, focus: Sequence[Test]) -> Iterator[Result]:
    """A program fails in its own name only if none of its tests explains it, or on request."""
    ending = program.lines[-1]
    inner = {
        replace(whole, name=case.name, selector=case.name, enclosing=_enclosing(case.name)): case
        # Without -V, the tests inside would be seen to fail and never to pass.
        for case in console.gtest_cases(program.lines[:-1] if program.is_verbose else [])
        if case.passed or not program.passed  # CTest may expect a program to fail
    }
    if len(inner) == 1 and whole in inner and inner[whole].passed:
        inner = {}  # the same test twice, and the program may still have failed as it ended
    for test, case in inner.items():
        yield Result(test, case.passed, "" if case.passed else "\n".join([*case.lines, ending]))
    is_explained = not all(case.passed for case in inner.values())
    is_explained &= not console.failed_gtest_suites(program.lines)
    if whole not in inner and (whole in focus or not is_explained):
        yield Result(whole, program.passed, "" if program.passed else "\n".join(program.lines))


def _gtest_results(plan: Plan, output: str) -> Iterator[Result]:
    """A program writes no report if it crashes, and writes it elsewhere if the user says so."""
    if any(_ctest_results(plan, output)):
        return
    lines = wrappers.lines_of(output) if "[ RUN" in output else []
    _note_shuffling(plan, lines)
    for suite, said in console.failed_gtest_suites(lines).items():
        yield Result(Test(_GTEST, suite), False, "\n".join(said))
    found = {}
    for printed in console.gtest_cases(lines):
        if printed.name not in found or not printed.passed:
            found[printed.name] = printed.passed, "\n".join(printed.lines)
    for report in sorted((plan.folder / "gtest").glob("*.xml")):
        for case in reported_cases(report):
            name = f"{case.classname}.{case.name}"
            if case.name and (name not in found or not case.passed):
                found[name] = case.passed, case.details
    for name, (passed, details) in found.items():
        test = Test(_GTEST, name.partition(".")[0], name, enclosing=_enclosing(name))
        yield Result(test, passed, "" if passed else details)


def _ctest_command(test: Test, user: UsersCommand) -> list[str] | None:
    """Only the user's own command tells where the build is."""
    start = user.starting("ctest")
    return start and [*start, "-R", f"^{as_pattern(test.suite)}$"]


def _gtest_command(test: Test, user: UsersCommand) -> list[str]:
    return ["env", f"GTEST_FILTER={test.name or f'{test.suite}.*'}", *user.words]


RUNNERS = (
    Runner(
        _CTEST,
        console.one_ctest,
        _prepare_ctest,
        _ctest_results,
        console.failure_codes,
        shortest_command=_ctest_command,
    ),
    Runner(
        _GTEST, console.one_gtest, _prepare_gtest, _gtest_results, shortest_command=_gtest_command
    ),
)
