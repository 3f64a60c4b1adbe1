"""A whole suite as typed, with real pytest and unittest."""

import pytest
from support import culprit_paths, needs

pytestmark = pytest.mark.slow

PYTEST = ("python", "-m", "pytest", "-q")
UNITTEST = ("python", "-m", "unittest", "discover", "-s", "tests", "-t", ".")


def module(value, note=""):
    return f"def value():\n    return {value}\n\n\ndef other():\n    return {note!r}\n"


def case(name, expression="m.value() == 1", of=None):
    """Each test adds its name to a log, which shows what ran."""
    return (
        f"import os, unittest\nfrom shop import {of or name} as m\n\n\n"
        f"class T(unittest.TestCase):\n    def test_{name}(self):\n"
        f"        with open(os.environ['RAN'], 'a') as log:\n            log.write('{name} ')\n"
        f"        assert {expression}\n"
    )


@pytest.fixture
def ran(aside, monkeypatch):
    monkeypatch.setenv("RAN", str(aside / "ran"))
    return lambda name: (aside / "ran").read_text().split().count(name)


@pytest.fixture
def shop(repo, ran):
    """Module b is broken, and a and c are changed harmlessly."""
    files = {
        ".gitignore": "__pycache__\n.*_cache\n",
        "shop/__init__.py": "",
        "tests/__init__.py": "",
    }
    for name in "abc":
        files |= {f"shop/{name}.py": module(1), f"tests/test_{name}.py": case(name)}
    repo.commit(files | {"Makefile": f"test:\n\t{' '.join(PYTEST)}\n"})
    repo.write({"shop/a.py": module(1, "x"), "shop/b.py": module(2), "shop/c.py": module(1, "x")})
    return repo


@pytest.mark.parametrize(
    "command",
    [
        PYTEST,
        UNITTEST,
        (*PYTEST, "-n", "2"),
        (*PYTEST, "-x", "--tb=no"),
        ("sh", "-c", "PYTHONPATH=. pytest"),
        pytest.param(("make", "test"), marks=needs("make")),
    ],
    ids=" ".join,
)
def test_the_other_tests_run_only_in_the_first_and_last_probe(shop, ran, command):
    result = shop.search("--", *command)
    assert culprit_paths(result) == ["shop/b.py"]
    (broken,) = result["tests"]["broken"]
    assert "test_b" in broken and result["causes"][0]["tests"] == [broken]
    assert ran("a") == sum(not (e["focused"] or e["memoized"]) for e in result["log"]) == 2


def test_no_focus_runs_every_test_in_every_probe(shop, ran):
    shop.git("config", "diffbisect.focus", "false")
    result = shop.search("--", *PYTEST)
    assert (culprit_paths(result), ran("a")) == (["shop/b.py"], result["probes"]["run"])
    assert any(entry["focused"] for entry in shop.search("--focus", "--", *PYTEST)["log"])


def test_the_exit_code_alone_names_no_test(shop):
    assert "tests" not in shop.search("--exit-code-only", "--", *PYTEST)


def test_each_kind_of_test_is_set_apart_in_the_report(shop):
    shop.write({"tests/test_red.py": case("red", "False", of="a")})
    shop.git("add", "tests")
    shop.git("commit", "-qm", "Add a failing test")
    shop.write(
        {
            "tests/test_lost.py": case("lost", "m.value() == 2", of="b"),
            "tests/test_wish.py": case("wish", "m.value() == 7", of="c"),
            "tests/test_fine.py": case("fine", "m.other() == 'x'", of="c"),
        }
    )
    result = shop.search("--", *PYTEST)
    assert result["tests"] == {
        "broken": ["tests/test_b.py::T::test_b"],
        "alreadyFailing": ["tests/test_red.py::T::test_red"],
        "neverPassed": ["tests/test_wish.py::T::test_wish"],
        "lost": ["tests/test_lost.py::T::test_lost"],
        "flaky": [],
        "stillFailing": [
            f"tests/test_{name}.py::T::test_{name}" for name in ("lost", "red", "wish")
        ],
        "notRun": [],
        "stoppedEarly": False,
        "fromRecord": False,
    }
    assert culprit_paths(result) == ["shop/b.py"]
    text = shop.diffbisect("show").stdout.partition("\n\n")[0]
    assert text.startswith("Found 1 culprit among")
    assert "still does not exit 0 after the revert, because of 3 tests" in text
    assert "with any revert tried: tests/test_wish.py::T::test_wish" in text
    assert "loses 1 passing test: tests/test_lost.py::T::test_lost" in text
    assert "Already failing on base, and ignored: tests/test_red.py::T::test_red" in text


def test_nothing_but_tests_that_were_already_failing_is_a_refusal(shop):
    shop.commit()
    shop.write({"shop/a.py": module(1, "y")})
    error = shop.search("--", *PYTEST, exits=2)["error"]
    assert error["code"] == "base-does-not-pass"
    assert "already failing" in error["message"] and "test_b" in error["message"]


def test_a_new_test_that_loops_on_base_is_never_run_there(shop):
    shop.write({"tests/test_loop.py": case("loop", "any(m.other() for _ in iter(int, 1))", "a")})
    result = shop.search("--", *UNITTEST)
    assert culprit_paths(result) == ["shop/b.py"]
    assert "UNRESOLVED" not in [entry["verdict"] for entry in result["log"]]


def test_a_test_file_that_no_longer_loads_is_followed(shop):
    shop.write({"shop/b.py": "import missing\n" + module(1)})
    result = shop.search("--", *PYTEST)
    assert (culprit_paths(result), result["tests"]["broken"]) == (
        ["shop/b.py"],
        ["tests/test_b.py"],
    )


def test_a_test_whose_name_changes_in_every_run_is_still_found(shop):
    varying = (
        "import os, pytest\nfrom shop import b\n\n\n"
        "@pytest.mark.parametrize('n', [os.urandom(4).hex()])\n"
        "def test_b(n):\n    assert b.value() == 1\n"
    )
    shop.write({"tests/test_b.py": varying})
    assert culprit_paths(shop.search("--", *PYTEST)) == ["shop/b.py"]


def test_jobs_and_resume_give_the_same_log(shop):
    shop.write({"shop/c.py": module(3, "x")})
    serial = shop.search("--", *PYTEST)
    assert [len(cause["tests"]) for cause in serial["causes"]] == [1, 1]
    assert shop.search("--jobs", 3, "--", *PYTEST)["log"] == serial["log"]
    shop.search("--max-probes", 4, "--", *PYTEST, exits=3)
    resumed = shop.search("--resume", "--", *PYTEST)
    assert (resumed["log"], resumed["probes"]["resumed"]) == (serial["log"], 4)


@pytest.mark.parametrize("command", ["python -m pytest -x", "python -m pytest && sh lint.sh"])
def test_an_old_failure_hides_neither_a_later_test_nor_a_later_step(shop, command):
    shop.write({"tests/test_0.py": case("red", "False", of="a"), "lint.sh": "! grep -q bad z.txt"})
    shop.git("add", "tests", "lint.sh")
    shop.git("commit", "-qm", "Add a failing test and a linter")
    shop.write({"z.txt": "bad\n"})
    result = shop.search("--", "sh", "-c", command)
    assert culprit_paths(result) == ["shop/b.py", *["z.txt"] * ("lint" in command)]
    assert result["tests"]["alreadyFailing"] == ["tests/test_0.py::T::test_red"]
