"""Each test's result under the real pytest and unittest, with their plugins and Django."""

import re
import shutil
from pathlib import Path

import pytest
from ecosystems.one_probe import probe

from git_diffbisect.ecosystems.python import injected
from git_diffbisect.failure import Comparison, Likeness

pytestmark = pytest.mark.slow

WHEELS = Path(__file__).parents[3] / ".tools/wheels"
PACKAGES = {
    "django": ["django", "asgiref", "sqlparse", "tblib"],
    "randomly": ["pytest_randomly"],
    "random-order": ["pytest_random_order"],
}
PYTEST = "python -m pytest"
UNITTEST = "python -m unittest"
DJANGO = "python -m django test --settings settings --pythonpath ."
CASE = "import os, subprocess, unittest\nclass T(unittest.TestCase):\n"


@pytest.fixture
def run(repo, tmp_path_factory):
    """Packages that would disturb our own tests are unpacked for the commands that need them."""
    path = tmp_path_factory.mktemp("injected") / "path"
    injected.install(path, path / "checkout", repo.root, [])
    repo.write({"settings.py": "SECRET_KEY = 'x'\n"})
    env = {"PYTHONPATH": f"{path}:{path.parent}/lib", "PYTHONDONTWRITEBYTECODE": "1"}

    def run(command, focus=None, **wishes):
        for name in (name for word, names in PACKAGES.items() if word in command for name in names):
            wheel = next(WHEELS.glob(f"{name}-*.whl"), None) or pytest.skip(
                f"needs {name} in {WHEELS}"
            )
            shutil.unpack_archive(wheel, path.parent / "lib", "zip")
        return probe(repo, command, focus, env, **wishes)

    return run


def failures(ran):
    """Whether each failure was forgiven, by the name of its function or its file."""
    failed = (result for result in ran.results if not result.passed)
    return {re.findall(r"test_\w+", str(r.test))[-1]: r.forgiven for r in failed}


@pytest.mark.parametrize(
    "command",
    [
        f"{PYTEST} -x",
        f"{PYTEST} -n 1 --maxfail 1",
        f"{UNITTEST} -f",
        f"{DJANGO} --failfast",
        f"{DJANGO} --failfast --parallel 2 -p 'test_[bc].py'",
    ],
)
def test_a_forgiving_run_goes_on_and_leaves_the_exit_code_to_later_steps(repo, run, command):
    failing = f"{CASE} def test_one(self): 1 / 0\n def test_two(self): 1 / 0\n"
    repo.write({"test_a.py": "import missing", "test_b.py": failing})
    repo.write({"test_c.py": f"{CASE} def test_fine(self): pass\n"})
    ran = run(f"{command} && exit 7", forgiving=True)
    unloaded = [] if "parallel" in command else ["test_a"]
    assert failures(ran) == dict.fromkeys([*unloaded, "test_one", "test_two"], True)
    assert [result.forgiven for result in ran.results if result.passed] == [False]
    assert (ran.exit_code, ran.is_shuffled) == (7, False)
    plain = run(command)
    assert plain.exit_code
    assert set(failures(plain).values()) == {False}


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        (PYTEST, "os._exit(1)"),
        (f"{PYTEST} -n 1", "os._exit(1)"),
        (PYTEST, "__import__('pytest').exit('enough', 1)"),
        (UNITTEST, "os._exit(1)"),
        (UNITTEST, "self._outcome.result.stop()"),
    ],
)
def test_a_run_that_ends_early_forgives_nothing(repo, run, command, ending):
    repo.write({"test_a.py": f"{CASE} def test_one(self): 1 / 0\n def test_two(self): {ending}\n"})
    ran = run(command, forgiving=True)
    assert ran.exit_code
    assert set(failures(ran).values()) == {False}


def test_with_no_failed_test_the_exit_code_stays(repo, run):
    threshold = "def pytest_sessionfinish(session): session.exitstatus = 1\n"
    repo.write({"conftest.py": threshold, "test_a.py": "def test_fine(): pass"})
    assert run(PYTEST, forgiving=True).exit_code == 1


@pytest.mark.parametrize("command", [PYTEST, UNITTEST])
def test_a_runner_that_a_test_starts_is_not_forgiven(repo, run, command):
    starts = f"assert subprocess.call('{command} inner.py', shell=True) == 1"
    repo.write({"test_a.py": f"{CASE} def test_starts(self): {starts}\n"})
    repo.write({"inner.py": f"{CASE} def test_inner(self): 1 / 0\n"})
    ran = run(command, forgiving=True)
    assert (ran.exit_code, list(ran.outcomes.values())) == (0, [True])


@pytest.mark.parametrize("options", ["", "-n 1"])
def test_pytest_numbers_twins_before_they_are_reordered(repo, run, options):
    conftest = """\
import pytest
def pytest_pycollect_makeitem(collector, name, obj):
    if name == "test_twin":
        return [pytest.Function.from_parent(collector, name=name, callobj=f) for f in obj]
def pytest_collection_modifyitems(items): items.reverse()
"""
    tests = """\
import pytest
test_twin = [lambda: None, lambda: 1 / 0]
@pytest.mark.parametrize("text", ["a::b[c]"])
def test_case(text): pass
"""
    repo.write({"conftest.py": conftest, "test_a.py": tests})
    whole = run(f"{PYTEST} {options}")
    case, twin = "test_a.py::test_case[a::b[c]]", "test_a.py::test_twin"
    assert whole.verdicts == [f"FAIL {twin} #2", f"ok {case}", f"ok {twin}"]
    assert [test.enclosing for test in whole.focus(case, twin)] == ["test_a.py::test_case", ""]
    assert run(PYTEST, whole.focus(f"{twin} #2")).outcomes == {twin: True, f"{twin} #2": False}


def test_a_failure_that_a_plugin_counts_is_not_forgiven(repo, run):
    threshold = "def pytest_collection_finish(session): session.testsfailed += 1\n"
    repo.write({"conftest.py": threshold, "test_a.py": "def test_one(): 1 / 0"})
    ran = run(PYTEST, forgiving=True)
    assert (ran.exit_code, failures(ran)) == (1, {"test_one": False})


def test_a_case_that_was_renamed_runs_with_those_beside_it(repo, run):
    tests = "import pytest\n@pytest.mark.parametrize('n', {})\ndef test_n(n): pass\n"
    repo.write({"test_a.py": tests.format([1, 500]) + "def test_other(): pass"})
    focus = run(PYTEST).focus("test_a.py::test_n[500]")
    assert list(run(PYTEST, focus).outcomes) == ["test_a.py::test_n[500]"]
    repo.write({"test_a.py": tests.format([1, 5]) + "def test_other(): pass"})
    assert list(run(PYTEST, focus).outcomes) == ["test_a.py::test_n[1]", "test_a.py::test_n[5]"]


def test_unittest_numbers_twins(repo, run):
    tests = f"""{CASE} def runTest(self): assert self.value
def load_tests(*_):
    one, two = T(), T()
    one.value, two.value = 1, 0
    return unittest.TestSuite([one, two])
"""
    repo.write({"test_a.py": tests})
    whole = run(UNITTEST)
    assert [(r.test.ordinal, r.passed) for r in whole.results] == [(0, True), (1, False)]
    assert run(UNITTEST, [whole.results[1].test]).verdicts == whole.verdicts


@pytest.mark.parametrize("command", [PYTEST, f"{PYTEST} -n 1 --tb=no", UNITTEST])
def test_each_failed_subtest_is_a_fault(repo, run, command):
    tests = f"""{CASE} def test_all(self):
  for n in range(4):
   with self.subTest(n=n): self.assertTrue(n not in __import__("lib").BAD)
"""

    def failure(bad):
        repo.write({"test_a.py": tests, "lib.py": f"BAD = {bad}"})
        ran = run(command)
        (result,) = (result for result in ran.results if not result.passed)
        return ran.reader.read_test(result)

    both, one, compare = failure([1, 2]), failure([2]), Comparison({"lib.py"})
    assert [fault.test.split()[-1] for fault in both.faults] == ["(n=1)", "(n=2)"]
    assert compare(both, one) is Likeness.LATER
    assert compare(one, both) is Likeness.SAME
    assert compare(one, failure([3])) is Likeness.OTHER


DOCTEST = '''\
def double(n):
    """
    >>> double(1)
    2
    >>> four = double(2)
    >>> four
    4
    """
    return {}
'''


@pytest.mark.parametrize("command", [f"{PYTEST} --doctest-modules --tb=line lib.py", UNITTEST])
def test_each_failed_example_of_a_doctest_is_a_fault(repo, run, command):
    repo.write({"test_a.py": "import doctest\nload_tests = lambda *_: doctest.DocTestSuite('lib')"})

    def failure(body, above="", focus=None):
        repo.write({"lib.py": above + DOCTEST.format(body)})
        ran = run(command, focus)
        return ran.results[0].test, ran.reader.read_test(ran.results[0])

    (test, both), compare = failure("0"), Comparison({"lib.py"})
    assert [(fault.message, fault.frames[0].line) for fault in both.faults] == [
        (">>> double(1)\nExpected:\n2\nGot:\n0", 3),
        (">>> four\nExpected:\n4\nGot:\n0", 6),
    ]
    assert compare(both, failure("0", "\n\n", [test])[1]) is Likeness.SAME
    assert compare(both, failure("2")[1]) is Likeness.LATER
    _, raised = failure("2 // (2 - n)")
    assert [(fault.kind, [frame.line for frame in fault.frames]) for fault in raised.faults] == [
        ("ZeroDivisionError", [5, 9])
    ]


@pytest.mark.parametrize(
    ("command", "option"),
    [
        (f"{PYTEST} -p randomly", "--randomly-seed"),
        (f"{PYTEST} -p randomly -n 1", "--randomly-seed"),
        (f"{PYTEST} --random-order", "--random-order-seed"),
        (f"{DJANGO} --shuffle", "--shuffle"),
    ],
)
def test_a_shuffle_takes_our_seed_unless_it_has_the_users(repo, run, command, option):
    repo.write({"test_a.py": CASE + "".join(f" def test_{n}(self): pass\n" for n in range(9))})
    ours, theirs = run(command, seed=3), run(f"{command} {option} 3", seed=4)
    assert (ours.is_shuffled, theirs.is_shuffled) == (True, False)
    assert list(ours.outcomes) == list(theirs.outcomes) != sorted(ours.outcomes)
