import pytest

from git_diffbisect.ecosystems.output.reader import FailureReader
from git_diffbisect.failure import Comparison, Likeness

SAME, LATER, CHANGED, OTHER = Likeness
READER = FailureReader(["main.py", "other.py", "lib.py", "test_a.py", "main.js", "lib.js"], "")
MOVING = {"lib.py", "lib.js"}


def likeness(reference, seen, moving=MOVING, reruns=(), exits=(1, 1)):
    compare = Comparison(moving, [READER.read(output, 1) for output in reruns])
    return compare(READER.read(reference, exits[0]), READER.read(seen, exits[1]))


def traceback(error, line=5, source="check()", path="main.py", inner=""):
    frames = f'  File "{path}", line {line}, in <module>\n    {source}\n{inner}'
    return f"Traceback (most recent call last):\n{frames}{error}\n"


def suite(*failed, total=5):
    lines = [
        f"FAILED test_a.py::{test if ' - ' in test else f'{test} - assert 0'}" for test in failed
    ]
    totals = f"{len(failed)} failed, {total - len(failed)} passed in 0.1s"
    return "\n".join([" short test summary info ".center(80, "="), *lines, totals])


def build(*names, line=1):
    return "".join(f"a.c:{line}:2: error: '{name}' undeclared\n" for name in names)


def go(*messages):
    logged = "".join(f"    a_test.go:9: {message}\n" for message in messages)
    return f"--- FAIL: TestTable (0.00s)\n{logged}FAIL\nFAIL\tshop\t0.1s\n"


MISFIT = "c - NameError: name 'x' is not defined"


@pytest.mark.parametrize(
    ("reference", "seen", "expected"),
    [
        (suite("a", "b"), suite("b", "a"), SAME),
        (suite("a", "b"), suite("b"), LATER),
        (suite("a", "b"), suite("b", "c"), CHANGED),
        (suite("a", "b"), suite("c"), OTHER),
        (suite("a", "b"), suite("a", total=1), CHANGED),
        (suite("a", "b"), suite("a", "b - assert 1 == 2"), CHANGED),
        (suite("a"), suite("a", MISFIT), SAME),
        (suite("a", "b"), suite("b", MISFIT), OTHER),
        (suite("a", MISFIT), suite(MISFIT), LATER),
        (suite("a", total=1), suite(MISFIT), OTHER),
        (suite(MISFIT), suite("a"), OTHER),
        (suite("a[1 - 2] - assert 0"), suite("a[1 - 3] - assert 0"), OTHER),
        (suite("a - KeyError: 'one' at 0x7f..."), suite("a - KeyError: 'one' at 0x5e..."), SAME),
        (build("x", "y"), build("y", "x", "z", line=9), SAME),
        (build("x", "y"), build("y"), LATER),
        (build("x", "x"), build("x"), LATER),
        (build("x", "y"), build("y", "z"), OTHER),
        (go("got 2, want 3"), go("got 0, want 1", "got 2, want 3"), SAME),
        (go("got 0, want 1", "got 2, want 3"), go("got 2, want 3"), LATER),
        (go("read 7 rows", "got 2, want 3"), go("read 8 rows", "got 2, want 3"), SAME),
    ],
)
def test_sets_of_faults(reference, seen, expected):
    assert likeness(reference, seen) is expected


def test_one_message_from_another_line_is_another_check():
    first, second = (traceback("AssertionError: no", n, f"assert f({n}), 'no'") for n in (5, 8))
    assert likeness(first, second) is LATER
    assert likeness(second, first) is OTHER
    assert likeness(first, second, moving={"main.py"}) is CHANGED


def test_a_helper_in_the_test_does_not_hide_which_check_failed():
    helper = '  File "main.py", line 2, in check\n    assert ok\n'
    first, second = (traceback("AssertionError", line, inner=helper) for line in (5, 8))
    assert likeness(first, second) is LATER


def test_lines_of_the_code_under_test_give_no_order():
    first, second = (
        traceback(f"ValueError: {n}", inner=f'  File "other.py", line {n}, in f\n    g()\n')
        for n in (5, 8)
    )
    assert likeness(first, second) is CHANGED


def test_an_argument_of_the_same_assertion_is_not_later():
    assertion = traceback("AssertionError: 1", 5, "check(")
    assert likeness(assertion, traceback("KeyError: 1", 6, "f(),")) is CHANGED


@pytest.mark.parametrize(("path", "expected"), [("<string>", LATER), ("dist/main.py", CHANGED)])
def test_a_script_outside_the_project_has_steady_lines_unless_it_may_be_built(path, expected):
    first, second = (traceback("KeyError: 1", n, f"f({n})", path) for n in (5, 8))
    assert likeness(first, second) is expected


def test_another_script_is_later_only_if_more_has_passed():
    first, second = (traceback("AssertionError", path=path) for path in ("main.py", "other.py"))
    assert likeness(first, second) is OTHER
    assert likeness(first, f"main.py OK\n{second}") is LATER


def test_a_missing_name_later_in_the_script_is_no_progress():
    undefined = traceback("NameError: name 'x' is not defined", 8)
    assert likeness(traceback("AssertionError", 5), undefined) is OTHER
    assert likeness(undefined, traceback("AssertionError", 5)) is OTHER


def test_a_stack_that_was_cut_short_is_the_same():
    inner = "TypeError: bad\n    at f (lib.js:3:1)\n"
    outer = "    at main.js:4:1\n    at Module._compile (node:internal/modules/cjs/loader:1:1)\n"
    assert likeness(inner + outer, inner.replace(":3:", ":7:")) is SAME


def test_a_logged_traceback_is_not_the_failure():
    fatal = traceback("AssertionError: 4")
    assert likeness(traceback("OSError: retrying", 2) + fatal, fatal) is SAME


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("<A object at 0x7f3a2c1d9e50>", "<A object at 0x55d0c0ffee10>"),
        ("took 1.25s", "took 980 ms"),
        ("at 2026-01-01T12:00:00.123Z", "at 2026-01-02T09:30:01.456Z"),
        ("at 1767268800.25", "at 1767268801.5"),
        ("pid 41", "pid 4242"),
        ("no '$TMPDIR/a8x_k/out'", "no '$TMPDIR/zzq/out'"),
        ("no tmpab_3kx9q", "no tmpqqqqwxyz"),
        ("id 123e4567-e89b-12d3-a456-426614174000", "id 00000000-0000-4000-8000-000000000000"),
        ("commit 97b6dbb", "commit a91bf7f"),
        ("see lib.py:10", "see lib.py:14"),
        ("to 127.0.0.1:40112", "to 127.0.0.1:39001"),
        ("{'a', 'b'}", "{'b', 'a'}"),
        ("no x", "no x. Did you mean: 'y'?"),
    ],
)
def test_known_noise_needs_no_rerun(one, other):
    first, second = traceback(f"ValueError: {one}"), traceback(f"ValueError: {other}")
    assert likeness(first, second) is SAME
    assert READER.read(first, 1).summary == READER.read(second, 1).summary


@pytest.mark.parametrize(("one", "other"), [("1234567", "1234568"), ("a.add(1)", "a.add(2)")])
def test_values_are_not_noise(one, other):
    assert likeness(traceback(f"KeyError: {one}"), traceback(f"KeyError: {other}")) is CHANGED


@pytest.mark.parametrize("shape", [lambda text: traceback(f"KeyError: {text}"), "error: {}".format])
def test_reruns_teach_what_else_is_noise(shape):
    first, second, third = (shape(f"user {name} has 3 items") for name in ("kqz", "wpe", "mmd"))
    assert likeness(first, third) is CHANGED
    assert likeness(first, third, reruns=[first, second]) is SAME
    assert likeness(first, third.replace("3", "4"), reruns=[first, second]) is CHANGED


def test_a_test_that_comes_and_goes_between_reruns_counts_for_nothing():
    reruns = [suite("a", "b", "flaky"), suite("a", "b")]
    assert likeness(reruns[0], suite("a", "b"), reruns=reruns) is SAME
    assert likeness(reruns[1], suite("a", "flaky"), reruns=reruns) is LATER


@pytest.mark.parametrize(
    ("reference", "seen", "expected"),
    [
        ("", "", SAME),
        ("", "compiling error.c\nwarning: failed to find a cache\n0 errors\n", SAME),
        ("step 1\nstep 2\n", "step 1\n", SAME),
        ("3c3\n< a\n> b\n", "4c4\n< a\n> c\n", SAME),
        ("one\nerror: bad total\n", "two\nerror: bad total\nerror: more\n", SAME),
        ("error: retrying\nerror: bad total\n", "error: bad total\n", SAME),
        ("error: bad total\n", "error: no config\n", CHANGED),
        ("FAIL: a\nFAIL: b\n", "FAIL: b\n", LATER),
        ("FAIL: a\nFAIL: b\nok c\n", "ok a\nFAIL: b\nFAIL: c\n", CHANGED),
        ("ok 1 - a\nnot ok 2 - b\n", "ok 1 - a\nok 2 - b\nnot ok 3 - c\n", LATER),
        ("ok 1 - a\nnot ok 2 - b\n", "not ok 1 - a\n", CHANGED),
        ("", "run.sh: 3: helper: not found\n", OTHER),
        ("", traceback("KeyError: 1"), OTHER),
        ("", build("x"), OTHER),
        (traceback("KeyError: 1"), "", OTHER),
    ],
)
def test_unknown_commands(reference, seen, expected):
    assert likeness(reference, seen) is expected


@pytest.mark.parametrize(
    ("exits", "expected"),
    [((1, 2), SAME), ((1, 127), OTHER), ((126, 1), OTHER), ((127, 127), SAME)],
)
def test_exit_codes_matter_only_when_nothing_was_launched(exits, expected):
    assert likeness("", "", exits=exits) is expected
