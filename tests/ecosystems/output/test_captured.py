"""The same questions, put to what every real tool printed."""

import re
import runpy
from functools import cache
from pathlib import Path

import pytest

from git_diffbisect.ecosystems.output.reader import FailureReader
from git_diffbisect.failure import Comparison, Likeness, Place

HERE = Path(__file__).parent
PROJECTS = runpy.run_path(str(HERE / "projects.py"))["PROJECTS"]
SAME, LATER, CHANGED, OTHER = Likeness

COMPILERS = {"tsc", "tsc-pretty"}
C = {"gcc", "clang"}
SCRIPTS = {"python3.8", "python3.11", "python3.13", "node-cjs", "node-esm", "java", "ruby", *C}
FAIL_FAST = {"unittest-f", "pytest-x", "mocha-bail", *SCRIPTS}
QUOTING = {"pytest", "pytest-x", "jest", "vitest"}
NO_LINES = {"pytest-no"}
RUNNING = set(PROJECTS) - COMPILERS


def each(tools):
    return pytest.mark.parametrize("tool", sorted(tools))


@cache
def outputs(tool):
    text = (HERE / "captured" / f"{tool}.txt").read_text(encoding="utf-8")
    parts = re.split(r"^@@@ (\w+) exits (-?\d+)\n", text, flags=re.MULTILINE)[1:]
    return {parts[at]: (parts[at + 2], int(parts[at + 1])) for at in range(0, len(parts), 3)}


def read(tool, state):
    return FailureReader(PROJECTS[tool].files, "").read(*outputs(tool)[state])


def likeness(tool, reference, seen, test_moves=False):
    project = PROJECTS[tool]
    compare = Comparison(project.files if test_moves else {project.library})
    return compare(read(tool, reference), read(tool, seen))


def place_of(tool, path, text):
    lines = PROJECTS[tool].files[path].split("\n")
    return Place(path, next(number for number, line in enumerate(lines, 1) if text in line))


@each(RUNNING)
def test_a_failed_assertion_is_placed_and_is_no_build_error(tool):
    failure = read(tool, "wrong")
    place = place_of(tool, PROJECTS[tool].test, "add(2, 3)")
    assert failure.places == (Place(place.path, 0) if tool in NO_LINES else place,)
    assert not failure.broken
    assert not failure.is_silent


@each(RUNNING)
def test_moved_lines_and_another_run_make_no_difference(tool):
    assert likeness(tool, "wrong", "moved", test_moves=True) is SAME


@each(RUNNING)
def test_more_failures_leave_the_reference_there(tool):
    assert likeness(tool, "wrong", "both") is SAME


@each(RUNNING - FAIL_FAST)
def test_fewer_failing_tests_are_progress(tool):
    assert likeness(tool, "both", "wrong") is LATER
    assert likeness(tool, "both", "second") is LATER


@each(RUNNING - NO_LINES)
def test_assertions_of_one_test_have_an_order(tool):
    assert likeness(tool, "wrong", "later") is LATER
    assert likeness(tool, "later", "wrong") is OTHER


@each(RUNNING)
def test_in_a_moving_test_only_quoted_code_gives_the_order(tool):
    expected = LATER if tool in QUOTING else CHANGED
    assert likeness(tool, "wrong", "later", test_moves=True) is expected


@each(RUNNING)
def test_another_test_is_progress_only_if_the_reference_never_ran_it(tool):
    assert likeness(tool, "wrong", "second") is (LATER if tool in FAIL_FAST else OTHER)
    assert likeness(tool, "second", "wrong") is OTHER


@each(RUNNING - C)
def test_another_value_is_a_change_and_an_exception_is_no_cure(tool):
    assert likeness(tool, "wrong", "value") is CHANGED
    assert likeness(tool, "wrong", "throws") in (OTHER, CHANGED)


@pytest.mark.parametrize("tool", ["pytest", "jest", "go", "junit", "python3.11", "node-cjs"])
def test_an_exception_below_the_check_is_another_failure(tool):
    assert likeness(tool, "wrong", "throws") is OTHER


@each(RUNNING - C - NO_LINES)
def test_an_exception_is_placed_innermost_first(tool):
    failure = read(tool, "throws")
    assert failure.places[0].path == PROJECTS[tool].library
    assert "refused" in failure.summary
    assert "refused" in failure.excerpt
    assert not re.search(r"0x|@\w|pid \d", failure.summary)
    assert not failure.broken


@each(PROJECTS)
@pytest.mark.parametrize("state", ["undefined", "renamed", "syntax"])
def test_code_that_does_not_fit_is_broken(tool, state):
    assert read(tool, state).broken
    assert likeness(tool, state, state) is SAME
    if tool in RUNNING:
        assert likeness(tool, "wrong", state) is OTHER


@each(set(PROJECTS) - NO_LINES)
def test_a_build_error_says_what_it_is_about(tool):
    assert read(tool, "undefined").names[0] == "bonus"
    assert "half" in read(tool, "renamed").names[:2]
    assert read(tool, "syntax").places[0] == place_of(tool, PROJECTS[tool].library, "a + b")
    assert likeness(tool, "renamed", "syntax") is OTHER


@each(RUNNING)
def test_an_assertion_after_a_build_error_is_progress(tool):
    assert likeness(tool, "syntax", "wrong") is LATER
    assert likeness(tool, "undefined", "wrong") is LATER


@each(PROJECTS)
def test_line_endings_colours_and_a_byte_order_mark_make_no_difference(tool):
    reader = FailureReader(PROJECTS[tool].files, "")
    for output, exit_code in outputs(tool).values():
        dressed = "\ufeff" + output.replace("\n", "\x1b[0m\r\n\x1b[31m")
        assert reader.read(dressed, exit_code) == reader.read(output, exit_code)


@each(PROJECTS)
def test_output_may_be_cut_at_any_line(tool):
    reader = FailureReader(PROJECTS[tool].files, "")
    for state in ("throws", "syntax"):
        lines = outputs(tool)[state][0].split("\n")
        for at in range(0, len(lines), 1 + len(lines) // 30):
            for part in (lines[:at], lines[at:]):
                failure = reader.read("\n".join(part), 1)
                assert failure.summary
                assert Comparison(())(failure, failure) is SAME
