"""A release tag, many commits, and a test that was written today."""

import sys

import pytest
from support import culprit_paths, valid

from benchmarks.history import make_history

CHECK = ("--", sys.executable, "-B", "repro.py")


@pytest.fixture
def released(repo):
    repo.commit({"fee.py": "FEE = 5\n", "notes.txt": "0\n"})
    repo.git("tag", "v1")
    repo.commit({"notes.txt": "1\n"})
    repo.guilty = repo.commit({"fee.py": "FEE = 6\n"})
    repo.commit({"notes.txt": "2\n"})
    repo.write({"repro.py": "import fee\n\nassert fee.FEE == 5\n"})
    return repo


@pytest.mark.parametrize("sides", [("--target", "v1..HEAD"), ("--base", "v1")])
def test_an_untracked_test_comes_along_and_the_commit_is_named(released, sides):
    before = released.state()
    result = valid(released.search(*sides, *CHECK))
    assert [(c["path"], c["commits"]) for c in result["culpritDetails"]] == [
        ("fee.py", [released.guilty])
    ]
    assert [r["commits"] for r in result["regions"] if r["path"] == "repro.py"] == [[]]
    assert result["full"]["commit"] in (None, released.git("rev-parse", "HEAD"))
    assert released.state() == before
    released.diffbisect("revert")
    assert (released.root / "fee.py").read_text() == "FEE = 5\n"


def test_no_keep_leaves_untracked_tests_out(released):
    plan = released.search("--target", "v1..HEAD", "--no-keep", "--dry-run", *CHECK)
    assert "repro.py" not in {region["path"] for region in plan["regions"]}


def test_keep_brings_a_file_that_the_command_does_not_name(released):
    released.write({"expected.txt": "FEE = 5\n"})
    command = ("--", "sh", "-c", 'test "$(cat fee.py)" = "$(cat exp*)"')
    result = released.search("--target", "v1..HEAD~", "--keep", "expected.txt", *command)
    assert culprit_paths(result) == ["fee.py"]


def test_an_uncommitted_culprit_has_no_commit(released):
    released.commit({"fee.py": "FEE = 5\n"})
    released.write({"fee.py": "FEE = 7\n"})
    assert released.search("--base", "v1", *CHECK)["culpritDetails"][0]["commits"] == []


@pytest.mark.parametrize("guilty", [3, 20, 32])
def test_commits_are_probed_where_hunks_need_each_other(repo, guilty):
    history = make_history(repo.root, commits=32, guilty=guilty)
    options = ("--target", "v1..HEAD", "--no-trace", "--", *history.command)
    result = valid(repo.search(*options))
    assert [culprit["commits"] for culprit in result["culpritDetails"]] == [[history.guilty]]
    assert any("commit" in probe for probe in result["log"])
    assert result["probes"]["run"] <= 5 + 6
    assert repo.search("--resume", *options)["probes"]["resumed"] == result["probes"]["run"]
    assert repo.search("--jobs", 2, *options)["log"] == result["log"]
