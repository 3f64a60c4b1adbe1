"""What a trace says of files that are not code."""

import pytest
from hints.marked import Marked

from git_diffbisect.failure import Failure, Place
from git_diffbisect.subset import EMPTY
from git_diffbisect.trace import Trace


def weights(repo, files, opened, used=()):
    code = {"lib.py": "def f():\n-z     return 1\n+z     return 2\n"}
    lines = {"lib.py": frozenset({1, 2})}
    trace = Trace(frozenset(used), lines, {}, frozenset({".py"}), opened=frozenset(opened))
    diff = Marked(repo, files | code, trace)
    ranking = diff.hints.ranking(None, EMPTY)
    found = dict.fromkeys(diff.marks, 0)
    for index, mark in enumerate(diff.marks):
        found[mark] += ranking.weight(index)
    return {mark: weight / found["z"] for mark, weight in found.items()}


def test_data_that_was_opened_counts_as_having_run(repo):
    files = {
        "sql.lark": "-a x\n+a y\n",
        "docs/page.md": "-b x\n+b y\n",
        "other.bin": "-c x\n+c y\n",
    }
    found = weights(repo, files, opened=["sql.lark", "docs/page.md"])
    assert found["a"] == found["b"] == 1
    assert found["c"] < 0.01


def test_where_the_system_reports_no_opening_a_tracer_still_may(repo):
    files = {"sql.lark": "-a x\n+a y\n", "other.lark": "-b x\n+b y\n"}
    found = weights(repo, files, opened=[], used=["sql.lark"])
    assert found["a"] == 1
    assert found["b"] == pytest.approx(0.1)


@pytest.mark.parametrize(("are_copied", "most"), [(False, 0.021), (True, 0.11)])
def test_hundreds_of_files_that_only_a_copy_step_may_open_weigh_little(repo, are_copied, most):
    files = {f"data/{n}.json": f"-a {n}\n+a -{n}\n" for n in range(200)}
    assert weights(repo, files, opened=files if are_copied else ["lib.py"])["a"] < most


def test_a_readme_that_was_opened_is_still_prose(repo):
    assert weights(repo, {"README.md": "-a x\n+a y\n"}, opened=["README.md"])["a"] < 0.01


def test_what_the_runner_reads_ranks_below_code_that_ran(repo):
    files = {"pyproject.toml": "-a x = 1\n+a x = 2\n"}
    assert weights(repo, files, opened=["pyproject.toml"])["a"] <= 0.1


def test_a_header_that_is_named_and_a_macro_that_the_test_reads_are_suspected(repo):
    files = {
        "version.h": "-a #define MINOR 1\n+a #define MINOR 2\n",
        "other.h": "-b #define SIZE 1\n+b #define SIZE 2\n",
        "Makefile": "-c FLAGS = -DHAS_ZIP\n+c FLAGS =\n   \n-d NAME = -DOLD_NAME\n+d NAME =\n",
        "check.c": "   #ifdef HAS_ZIP\n",
    }
    diff = Marked(repo, files, None)
    places = (Place("version.h", 0), Place("check.c", 1))
    ranking = diff.hints.ranking(Failure("version.h is out of date", places=places), EMPTY)
    order = [diff.marks[index] for index in ranking.order(range(len(diff.marks)))]
    assert set(order[:2]) == {"a", "c"}
