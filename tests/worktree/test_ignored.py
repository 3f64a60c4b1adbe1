"""Ignored files come along, and no probe can write through to the user's."""

import pytest
from notes import edit_notes, notes, shell
from support import culprit_paths
from worktree.kit import CHECK, OR_ABORT

MIB = 2**20


@pytest.fixture
def project(repo):
    repo.write({".gitignore": ".env\ndeps\n"})
    edit_notes(repo, {2: "BUG"}, count=3)
    repo.write({".env": "secret\n", "deps/a/index": "a\n", "deps/b/index": "b\n"})
    return repo


def test_they_come_along_and_writes_stay_in_the_worktree(project):
    (project.root / "deps/absolute").symlink_to(project.root / "deps/a")
    (project.root / "deps/notes").symlink_to(project.root / "notes.txt")
    project.write({"new/untracked": "", "new/deps/index": "c\n"})
    before = project.state()
    present = f"grep -q secret .env && test -f deps/a/index -a -f new/deps/index {OR_ABORT}"
    writes = "echo more >>.env; echo more >>deps/absolute/index; rm -rf deps/b/*"
    done = project.diffbisect(*shell(f"{present}; {writes}; ! grep -q BUG deps/notes"))
    assert done.returncode == 0, done.stderr
    assert "notes.txt:3" in done.stdout
    assert "Copying ignored files (13 " in done.stderr
    assert ".env, deps, new/deps" in done.stderr
    assert project.state() == before


def test_a_link_out_of_the_checkout_still_arrives(project, tmp_path):
    (tmp_path / "outside").write_text("here\n")
    (project.root / "deps/out").symlink_to("../../outside")
    assert project.search(*shell(f"test -s deps/out {OR_ABORT}; {CHECK}"))["culprits"] == ["H2"]


def test_link_shares_and_without_leaves_out(project):
    test = f"test -L deps/a -a ! -e deps/b -a ! -e .env {OR_ABORT}; touch deps/a/seen; {CHECK}"
    options = "--link", "deps/a/", "--without", "deps/b", "--without", ".env"
    assert project.search(*options, *shell(test))["culprits"] == ["H2"]
    assert sorted(path.name for path in project.root.glob("deps/a/*")) == ["index", "seen"]


@pytest.mark.parametrize("option", ["--link", "--without"])
def test_only_ignored_paths_can_be_named(project, option):
    error = project.search(option, "notes.txt", *shell(CHECK), exits=2)["error"]
    assert "git does not ignore notes.txt" in error["message"]


def test_too_much_to_copy_is_refused_with_advice_that_works(project):
    project.write({"deps/big": bytes(2 * MIB)})
    message = project.search("--max-copy", 1, *shell(CHECK), exits=2)["error"]["message"]
    assert all(word in message for word in ("most of it in deps", "--without", "--link"))
    assert project.search("--max-copy", 1, "--link", "deps", *shell(CHECK))["culprits"] == ["H2"]


def test_caches_and_builds_that_are_tied_to_their_place_stay_behind(project):
    project.write({"deps/a/CACHEDIR.TAG": "", "deps/a/big": bytes(2 * MIB)})
    project.write({"deps/b/CMakeCache.txt": ""})
    test = f"test ! -e deps/a -a ! -e deps/b {OR_ABORT}; {CHECK}"
    done = project.diffbisect("--max-copy", 1, *shell(test))
    assert done.returncode == 0, done.stderr
    assert "Not copying build output" in done.stderr


def test_a_file_that_is_ignored_in_full_and_tracked_in_base(repo):
    repo.commit({".env": "tracked\n", "notes.txt": notes(count=2)})
    repo.git("rm", "-q", "--cached", ".env")
    repo.write({".gitignore": ".env\n", ".env": "BUG\n", "notes.txt": notes(word="new", count=2)})
    before = repo.state()
    result = repo.search(*shell(f"test -f .env {OR_ABORT}; ! grep -q BUG .env"))
    assert culprit_paths(result) == [".env"]
    assert repo.state() == before


@pytest.mark.parametrize("options", [(), ("--link", "deps")])
def test_a_folder_that_is_ignored_in_full_and_tracked_in_base(repo, options):
    repo.commit({"deps/needed": "1\n", "notes.txt": notes(count=2)})
    repo.write({".gitignore": "deps\n", "deps/needed": None, "deps/other": "2\n"})
    repo.git("rm", "-q", "--cached", "deps/needed")
    before = repo.state()
    test = f"test -f deps/needed && exit; test -f deps/other {OR_ABORT}; false"
    assert culprit_paths(repo.search(*options, *shell(test))) == ["deps/needed"]
    assert repo.state() == before
