import json

import pytest
from support import Repo, culprit_paths

CHECK = ("--", "grep", "-q", "good", "a")


def branch(repo):
    fork = repo.commit({"a": "good\n", "b": "1\n"})
    repo.git("switch", "-qc", "topic")
    repo.commit({"a": "bad\n"})
    repo.commit({"b": "2\n"})
    return fork


def test_clean_branch_is_searched_from_its_merge_base(repo):
    fork = branch(repo)
    repo.git("switch", "-q", "main")
    repo.commit({"later": "on main\n"})
    repo.git("switch", "-q", "topic")
    done = repo.diffbisect("--json", *CHECK)
    result = json.loads(done.stdout)
    assert f"searching the 2 commits since main ({fork[:10]})" in done.stderr
    assert result["base"]["commit"] == fork
    assert culprit_paths(result) == ["a"]
    assert result["regions"][0]["commits"] == [repo.git("rev-parse", "HEAD^")]
    assert repo.diffbisect("revert").returncode == 0
    assert (repo.root / "a").read_text() == "good\n"


def test_remote_names_the_default_branch_and_unpushed_commits_count(repo, tmp_path):
    branch(repo)
    pushed = repo.commit({"a": "good\n"})
    repo.git("clone", "-q", ".", tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    clone.commit({"a": "worse\n"})
    assert clone.search(*CHECK)["base"]["commit"] == pushed


def test_hidden_local_setting_is_nothing_uncommitted(repo):
    fork = branch(repo)
    repo.git("update-index", "--skip-worktree", "b")
    repo.write({"b": "mine\n"})
    assert repo.search(*CHECK)["base"]["commit"] == fork


@pytest.mark.parametrize("named", [("--base", "HEAD"), ("--staged",)])
def test_named_side_is_never_replaced(repo, named):
    branch(repo)
    assert repo.search(*named, *CHECK, exits=2)["error"]["code"] == "empty-diff"


def test_clean_default_branch_has_nothing_to_search(repo):
    branch(repo)
    repo.git("switch", "-q", "main")
    assert repo.search(*CHECK, exits=2)["error"]["code"] == "empty-diff"
