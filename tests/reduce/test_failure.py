"""A reduction keeps one failure, and slips into no other."""

import subprocess
import sys

import pytest
from reduce.harness import DIVISION, REDUCED_DIVISION, needing, numbered
from support import Repo, needs

pytestmark = pytest.mark.slow


def test_the_failure_is_learned_and_the_script_is_left_whole(project):
    done = project.write(DIVISION).reduce("--", "python", "check.py")
    assert project.left == REDUCED_DIVISION
    assert "calc.py:2: ZeroDivisionError" in project.report["oracle"]["summary"]
    assert "another failure: check.py:3: AttributeError" in done.stderr


def test_a_script_inside_a_shell_line_is_left_whole(project):
    script = "# a comment\nimport os\nraise SystemExit('error: no')\n"
    project.write({"check.py": script, "spare": ""}).reduce("--command", "cd . && python check.py")
    assert project.left == {"check.py": script}


def test_the_same_error_from_another_function_is_another_failure(project):
    library = (
        "def first():\n    return 1 / 0\n"
        "def second():\n    return 1 / 0\n"
        "def go():\n    first()\n    second()\n"
    )
    project.write({"lib.py": library, "check.py": "import lib\nlib.go()\n"})
    project.reduce("--", "python", "check.py")
    assert project.left["lib.py"] == "def first():\n    return 1 / 0\ndef go():\n    first()\n"


def test_an_earlier_check_with_the_same_words_is_another_failure(project):
    check = "import lib\nassert lib.ok\nlib.spoil()\nassert lib.ok\n"
    library = "ok = False\nok = True\ndef spoil():\n    globals()['ok'] = False\n"
    project.write({"lib.py": library, "check.py": check}).reduce("--", "python", "check.py")
    assert project.left["lib.py"] == library.removeprefix("ok = False\n")


def test_other_words_with_the_same_exit_code_are_another_failure(project):
    project.write({"data": "three apples\n", "spare": ""}).reduce("--command", "cat data; exit 1")
    assert list(project.left) == ["data"]


def test_noise_in_the_message_is_learned(project):
    library = (
        "import os\nspare = 1\ndef go():\n    raise KeyError(f'no job q{os.urandom(5).hex()}z')\n"
    )
    project.write({"lib.py": library, "check.py": "import lib\nlib.go()\n"})
    project.reduce("--", "python", "check.py")
    assert project.left["lib.py"] == library.replace("spare = 1\n", "")
    project.replay("--yes")


@pytest.mark.parametrize(
    ("oracle", "left"),
    [(["--match", "^apples"], ["a"]), (["--exit-code", "7"], ["b"]), ([], ["a", "b"])],
)
def test_the_user_can_say_what_the_failure_is(project, oracle, left):
    project.write({"a": "apples\n", "b": "", "c": ""})
    project.reduce(*oracle, "--command", "cat a; test -f b && exit 7; exit 1")
    assert sorted(project.left) == left
    project.replay("--yes")


def test_a_crash_is_the_failure_only_when_asked(project):
    project.write({"a": "", "b": ""})
    command = "--command", "test -f a && kill -SEGV $$; exit 1"
    assert "--crash" in project.reduce(*command, exits=2).stderr
    project.reduce("--crash", *command)
    assert list(project.left) == ["a"]
    project.replay("--yes")


def test_a_hang_is_the_failure_when_the_source_overruns_the_timeout(project):
    project.write({"a": "", "b": ""})
    project.reduce("--timeout", "1", "--command", "test -f a && sleep 600")
    assert list(project.left) == ["a"]
    assert project.report["oracle"]["hang"]
    project.replay("--yes")


def test_a_candidate_that_hangs_is_not_taken(project):
    project.write({"a": "", "b": ""})
    project.reduce("--timeout", "3", "--command", "test -f a || sleep 600; exit 1")
    assert list(project.left) == ["a"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("true", "passes in a copy of the source"),
        ("no-such-program", "not found"),
        ("exit 125", "have the command exit 1"),
    ],
)
def test_without_a_failure_nothing_is_written(project, command, words):
    assert words in project.write({"a": ""}).reduce("--command", command, exits=2).stderr
    assert [path.name for path in project.home.iterdir()] == ["source"]


@needs("make", "cc")
def test_stale_build_output_does_not_keep_the_failure_alive(project):
    files = {
        "Makefile": "app: main.o lib.o\n\tcc -o app $^\n",
        "main.c": "int lib(void);\nint main(void) { return lib(); }\n",
        "lib.c": "int spare(void) { return 0; }\nint lib(void) { return 3; }\n",
        "spare.c": "int unused;\n",
        ".gitignore": "*.o\napp\n",
    }
    project.write(files)
    subprocess.run(["make", "-s"], cwd=project.source, check=True)  # the user has built it before
    project.reduce("--command", "make -s && ./app")
    assert sorted(project.left) == ["Makefile", "lib.c", "main.c"]
    assert project.left["lib.c"] == "int lib(void) { return 3; }\n"


def test_a_tree_that_fails_only_through_leftovers_is_not_exported(project):
    """What --setup made stays in a worktree after its source has gone."""
    project.write(numbered(3))
    project.reduce("--setup", "cp file001.txt made || :", "--command", needing("made"), exits=3)
    assert "file001.txt" in project.left
    assert project.report["stop"] == "disagreement"


@pytest.fixture
def twinned(project):
    """A package that is also installed, where Python looks after the project."""
    package = {"pkg/__init__.py": "from pkg.core import go\n", "pkg/core.py": "go = lambda: 1\n"}
    Repo(project.home / "site-packages").write(package)
    project.write(package | {"check.py": "import pkg\nassert pkg.go() == 2\n"})
    return {"PYTHONPATH": str(project.home / "site-packages")}


def test_an_installed_copy_does_not_stand_in_for_the_project(project, twinned):
    project.reduce("--", sys.executable, "check.py", env=twinned)
    assert sorted(project.left) == ["check.py", "pkg/__init__.py", "pkg/core.py"]
    project.replay("--yes")


def test_without_a_trace_the_stack_keeps_the_installed_copy_out(project, twinned):
    for root in (project.source, project.home / "site-packages"):
        Repo(root).write({"pkg/core.py": "def go():\n    return 1 / 0\n"})
    project.reduce("--no-trace", "--", sys.executable, "check.py", env=twinned)
    assert sorted(project.left) == ["check.py", "pkg/__init__.py", "pkg/core.py"]


def test_with_neither_the_summary_warns_of_the_installed_copy(project, twinned):
    done = project.reduce("--no-trace", "--", sys.executable, "check.py", env=twinned)
    assert "imports pkg, which it no longer holds" in done.stderr


def test_a_test_suite_shrinks_to_its_failing_test(project):
    failing = "def test_total():\n    assert total([1, 2]) == 3\n"
    project.write(
        {
            "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
            "src/shop/__init__.py": "",
            "src/shop/cart.py": "def total(prices):\n    return sum(prices) + 1\n",
            "src/shop/tax.py": "RATE = 2\n",
            "tests/test_tax.py": "import shop.tax\ndef test_rate():\n    assert shop.tax.RATE\n",
            "tests/test_cart.py": "from shop.cart import total\n"
            f"def test_callable():\n    assert total\n{failing}",
        }
    )
    project.reduce("--", "pytest", "-q", env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert project.left["tests/test_cart.py"] == f"from shop.cart import total\n{failing}"
    assert not [path for path in project.left if "tax" in path]
    project.replay("--yes")
