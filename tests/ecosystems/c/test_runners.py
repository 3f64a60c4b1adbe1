"""Each test's result, and focus, under the real CTest and GoogleTest."""

import json
import re
import subprocess

import pytest
from ecosystems.one_probe import probe
from support import needs

from git_diffbisect.ecosystems.c.console import failure_codes
from git_diffbisect.failure import Comparison, Likeness, Place
from git_diffbisect.failure.results import Test

pytestmark = [needs("cmake", "make", "ninja", "g++"), pytest.mark.slow]

UNIT = """\
#include <gtest/gtest.h>
TEST(Calc, Fine) { printf("no newline"); }
TEST(Calc, Adds) { EXPECT_EQ(2 * 3, 5); }
TEST(Calc, Throws) { throw std::runtime_error("refused"); }
TEST(Calc, Skipped) { GTEST_SKIP(); }
TEST(Calc, Dies) { if (getenv("DIE")) raise(SIGSEGV); }
struct Rows : testing::TestWithParam<int> {};
TEST_P(Rows, AreOne) { EXPECT_EQ(GetParam(), 1); }
INSTANTIATE_TEST_SUITE_P(All, Rows, testing::Values(1, 2));
struct Db : testing::Test { static void SetUpTestSuite() { ASSERT_FALSE(getenv("NO_DB")); } };
TEST_F(Db, Waits) { GTEST_SKIP(); }
"""
ROW = "All/Rows.AreOne/1"
OF_UNIT = [f"FAIL {ROW}", "FAIL Calc.Adds", "FAIL Calc.Throws", "ok All/Rows.AreOne/0"]
OF_UNIT += ["ok Calc.Dies", "ok Calc.Fine"]
ODD = "a (b|c) é'$"
LISTS = f"""\
cmake_minimum_required(VERSION 3.20)
project(calc NONE)
enable_testing()
add_test(NAME unit COMMAND ${{CMAKE_SOURCE_DIR}}/unit)
add_test(NAME Calc.Fine COMMAND ${{CMAKE_SOURCE_DIR}}/unit --gtest_filter=Calc.Fine)
add_test(NAME [[{ODD}]] COMMAND sh -c "echo started; printf 'unit.cc:2: too long'; exit 1")
add_test(NAME dies COMMAND sh -c "kill -SEGV $$")
add_test(NAME dies_not COMMAND true)
add_test(NAME disabled COMMAND false)
set_tests_properties(disabled PROPERTIES DISABLED ON)
"""


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gtest")
    (folder / "unit.cc").write_text(UNIT)
    command = ["g++", "unit.cc", "-o", "unit", "-lgtest", "-lgtest_main", "-pthread"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "unit"


@pytest.fixture
def project(repo, unit):
    repo.write({"unit.cc": UNIT, "CMakeLists.txt": LISTS, "Makefile": "test:\n\t./unit\n"})
    (repo.root / "unit").symlink_to(unit)
    return repo


def likeness(one, other):
    return Comparison(())(one, other)


@pytest.mark.parametrize(
    "command", ["make", "./unit >log", "./unit --gtest_output=json --gtest_color=yes"]
)
def test_googletest_results_and_focus(project, command):
    whole = probe(project, command, prefix="a folder ")
    assert whole.verdicts == OF_UNIT
    assert whole.failure("Calc.Adds").places == (Place("unit.cc", 3),)
    assert "refused" in whole.failure("Calc.Throws").summary

    focused = probe(project, command, whole.focus("Calc.Adds", ROW, "Calc.Fine"))
    assert focused.verdicts == [f"FAIL {ROW}", "FAIL Calc.Adds", OF_UNIT[3], "ok Calc.Fine"]
    assert focused.result(ROW).test.enclosing == "All/Rows.AreOne"
    assert likeness(whole.failure(ROW), focused.failure(ROW)) is Likeness.SAME


def test_a_focus_keeps_the_users_googletest_filter(project):
    run = probe(project, "./unit", (Test("gtest", "Calc"),), {"GTEST_FILTER": "*Fine"})
    assert (run.exit_code, run.verdicts) == (0, ["ok Calc.Fine"])


@pytest.mark.parametrize("command", ["make", "cmake -B b && ctest --test-dir b -R unit"])
def test_a_crash_fails_the_running_test(project, command):
    run = probe(project, command, env={"DIE": "1"})
    assert run.verdicts == ["FAIL Calc.Adds", "FAIL Calc.Dies", "FAIL Calc.Throws", "ok Calc.Fine"]
    assert "Seg" in run.failure("Calc.Dies").summary


@pytest.mark.parametrize(
    ("command", "name"), [("make", "Db"), ("cmake -B b && ctest --test-dir b -R unit", "unit")]
)
def test_other_failures_do_not_hide_a_failed_set_up(project, command, name):
    run = probe(project, command, env={"NO_DB": "1"})
    assert run.verdicts == sorted([*OF_UNIT, f"FAIL {name}"])
    assert Place("unit.cc", 10) in run.failure(name).places


@pytest.mark.parametrize("command", ["ctest --test-dir b -j2 -Q", "make -C b test"])
def test_ctest_results_and_focus(project, command):
    whole = probe(project, f"cmake -B b && {command}")
    others = ["ok Calc.Fine", f"FAIL {ODD}", "FAIL dies", "ok dies_not"]
    assert whole.verdicts == sorted([*OF_UNIT, *others])
    assert whole.failure("Calc.Adds").places == (Place("unit.cc", 3),)
    assert whole.failure(ODD).places == (Place("unit.cc", 2),)
    assert whole.failure("dies").summary == "dies: SegFault"

    assert probe(project, command, whole.focus(ODD, "dies")).verdicts == others[1:3]
    focused = probe(project, command, whole.focus("Calc.Adds"))
    assert (focused.verdicts, bool(focused.exit_code)) == (["FAIL Calc.Adds"], True)
    assert likeness(whole.failure("Calc.Adds"), focused.failure("Calc.Adds")) is Likeness.SAME
    nothing = probe(project, command, (Test("ctest", "gone"),))
    assert (nothing.exit_code, nothing.results) == (0, [])


def test_under_ninja_each_program_is_one_test(project):
    run = probe(project, "cmake -G Ninja -B b && ninja -C b test")
    assert run.verdicts == [f"FAIL {ODD}", "FAIL dies", "FAIL unit", "ok Calc.Fine", "ok dies_not"]
    assert Place("unit.cc", 3) in run.failure("unit").places


def test_a_makefile_of_the_users_own_sees_no_change(project):
    project.write({"Makefile": "test:\n\t@echo $(MAKEFILE_LIST) $(ARGS)\n"})
    assert probe(project, "make", (Test("ctest", "unit"),)).output == "Makefile\n"


def test_the_console_of_ctest_tells_failures_apart(project):
    def failure(names):
        run = probe(project, f"cmake -B b && ctest --test-dir b -R '{names}'")
        return run.reader.read(run.output, run.exit_code)

    assert likeness(failure("dies"), failure("dies|unit")) is Likeness.SAME
    assert likeness(failure("dies"), failure("unit")) is Likeness.OTHER


CTEST = "cmake -B b && ctest --test-dir b"


def test_a_forgiving_run_goes_on_to_other_tests_and_steps(project):
    run = probe(project, f"{CTEST} --stop-on-failure && exit 7", forgiving=True)
    assert (run.exit_code, run.outcomes["dies_not"]) == (7, True)
    assert all(result.forgiven != result.passed for result in run.results)
    alone = probe(project, "./unit", env={"GTEST_FAIL_FAST": "1"}, forgiving=True)
    assert (alone.exit_code, alone.verdicts) == (1, OF_UNIT)


def test_a_program_that_was_not_built_or_an_early_stop_is_not_forgiven(project):
    preset = {"name": "p", "configurePreset": "p", "execution": {"stopOnFailure": True}}
    configure = {"name": "p", "binaryDir": "b"}
    presets = {"version": 3, "configurePresets": [configure], "testPresets": [preset]}
    project.write({"CMakePresets.json": json.dumps(presets)})
    stopped = probe(project, "cmake --preset p && ctest --preset p", forgiving=True)
    project.write({"CMakeLists.txt": f"{LISTS}add_test(NAME gone COMMAND ./gone)"})
    for run in (stopped, probe(project, CTEST, forgiving=True)):
        assert (run.exit_code, any(result.forgiven for result in run.results)) == (8, False)


def test_tests_of_one_name_in_two_folders_are_twins(project):
    lists = {"CMakeLists.txt": f"{LISTS}add_subdirectory(sub)"}
    project.write(lists | {"sub/CMakeLists.txt": "add_test(NAME dies COMMAND true)"})
    focus = probe(project, CTEST).focus("dies #2")
    assert probe(project, CTEST, focus).verdicts == ["FAIL dies", "ok dies #2"]


@pytest.mark.parametrize("command", ["./unit --gtest_shuffle", f"{CTEST} --schedule-random"])
def test_a_random_order_is_pinned(project, command):
    def order(seed):
        run = probe(project, command, env={"GTEST_SHUFFLE": "1"}, seed=seed)
        assert run.is_shuffled
        return re.findall(r"RUN .*|Start .*", run.output)

    assert order(1) == order(1) != order(2)
    own = {"GTEST_RANDOM_SEED": "9"}
    assert not probe(project, "./unit --gtest_shuffle", env=own).is_shuffled


@pytest.mark.parametrize(
    "check",
    [
        "FAIL: test_{0} (during actual test at unit.cc:{1})",  # expat
        "unit.cc:{1}:test_{0}:FAIL: Expected 1 Was 2",  # Unity
        "unit.cc:{1}:F:Core:test_{0}:0: no",  # Check
        "unit.cc:{1}: FAILED:\n  CHECK( {0} )",  # Catch2
    ],
)
def test_each_failed_check_of_a_program_is_a_fault(project, check):
    def failure(names):
        said = [check.format(name, ord(name) - 96) for name in names]
        project.write({"said": "\n".join([*said, f"98%: Checks: 274, Failed: {len(said)}\n"])})
        return probe(project, f"{CTEST} -R checks").failure("checks")

    test = 'add_test(NAME checks COMMAND sh -c "cat ../said; false")'
    project.write({"CMakeLists.txt": LISTS + test})
    two = failure("ab")
    assert two.places == (Place("unit.cc", 1), Place("unit.cc", 2))
    assert likeness(two, failure("abc")) is Likeness.SAME
    assert likeness(two, failure("b")) is Likeness.LATER


@pytest.mark.parametrize(
    ("totals", "code"),
    [
        ("200 Tests 130 Failures 0 Ignored \nFAIL", 130),
        ("\n 386 FAILED TEST(S)", 130),
        ("assertions: 400 | 100 passed | 300 failed", 255),
        ("130 failed", None),
    ],
)
def test_some_programs_exit_with_their_number_of_failures(totals, code):
    assert failure_codes(totals) == ([] if code is None else [code])
