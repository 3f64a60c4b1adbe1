"""What a trace says of files that are not code."""

from hints.marked import Marked

from git_diffbisect.subset import EMPTY
from git_diffbisect.trace import Trace


def weights(repo, files, opened):
    code = {"lib.py": "def f():\n-z     return 1\n+z     return 2\n"}
    lines = {"lib.py": frozenset({1, 2})}
    diff = Marked(repo, files | code, Trace(frozenset(opened), lines, {}, frozenset({".py"})))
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
    assert found["c"] <= 0.1


def test_hundreds_of_files_like_the_one_that_was_opened_weigh_little_together(repo):
    files = {f"data/{n}.json": f"-a {n}\n+a -{n}\n" for n in range(200)}
    assert weights(repo, files, opened=["data/unchanged.json"])["a"] < 0.03


def test_what_the_runner_reads_ranks_below_code_that_ran(repo):
    files = {"pyproject.toml": "-a x = 1\n+a x = 2\n"}
    assert weights(repo, files, opened=["pyproject.toml"])["a"] <= 0.1
