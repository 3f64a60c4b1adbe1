"""The command with which a report ends must work in the state that the user is in."""

import os

import pytest
from notes import NO_BUG, edit_notes, notes, shell
from support import Repo

from git_diffbisect.git import Repository
from git_diffbisect.git.trees import MAX_TEXT_BYTES
from git_diffbisect.report.store import load_last

pytestmark = pytest.mark.slow

WAYS = [(), ("--patch", "-the fix.patch"), ("--stash",)]
ODD_NAMES = ["a b/c b/d", "q\"uo'te$(x)*", "-dash", "new\nline\t", "é", os.fsdecode(b"latin\xe9")]
HOSTILE_SETTINGS = {
    "diff.noprefix": "true",
    "diff.relative": "true",
    "diff.context": "0",
    "diff.external": "false",
    "apply.whitespace": "error",
}

each_way = pytest.mark.parametrize(
    "way",
    [WAYS[0], *(pytest.param(way, marks=pytest.mark.slow) for way in WAYS[1:])],
    ids=["plain", "patch", "stash"],
)


def read(repo, name="notes.txt"):
    return (repo.root / name).read_bytes()


@each_way
def test_binaries_and_crlf_from_a_subfolder_whatever_the_settings(repo, say, follow, way):
    def saved(text):
        return b"\xef\xbb\xbf\xe9" + text.replace("\n", " \r\n").encode()[:-2]

    repo.commit({"logo.bin": b"\0old", "notes.txt": saved(notes()), "sub/dir/x": "1\n"})
    repo.write({"logo.bin": b"\0BUG", "notes.txt": saved(notes({8: "BUG"}, "new"))})
    for name, value in HOSTILE_SETTINGS.items():
        repo.git("config", name, value)
    test = shell("! grep -q BUG ../../notes.txt ../../logo.bin")
    report = repo.diffbisect("run", *way, *test, cwd="sub/dir").stdout
    assert "../../notes.txt:15" in report
    assert read(repo, "logo.bin") == b"\0BUG"
    follow(report, "sub/dir")
    assert read(repo, "logo.bin") == b"\0old"
    assert read(repo) == saved(notes({8: "old"}, "new"))


@each_way
def test_odd_file_names(repo, follow, way):
    repo.commit({f"d/{name}": notes(count=2) for name in ODD_NAMES})
    repo.write({f"d/{name}": notes({1: "BUG"}, "new", 2) for name in ODD_NAMES})
    follow(repo.diffbisect("run", *way, *shell("! grep -rq BUG d")).stdout)
    assert {read(repo, f"d/{name}").decode() for name in ODD_NAMES} == {notes({1: "old"}, "new", 2)}


@each_way
def test_autocrlf(repo, follow, way):
    repo.git("config", "core.autocrlf", "true")
    repo.commit({"notes.txt": notes().replace("\n", "\r\n")})
    repo.write({"notes.txt": notes({3: "BUG"}, "new").replace("\n", "\r\n")})
    follow(repo.diffbisect("run", *way, "--", *NO_BUG).stdout)
    assert read(repo).decode() == notes({3: "old"}, "new").replace("\n", "\r\n")


@each_way
@pytest.mark.parametrize("unstaged", [False, True])
def test_staged(repo, follow, way, unstaged):
    edit_notes(repo, {6: "BUG"})
    repo.git("add", "-A")
    if unstaged:
        repo.write({"notes.txt": "rewritten\n"})
    follow(repo.diffbisect("run", "--staged", *way, "--", *NO_BUG).stdout)
    reverted = notes({6: "old"}, "new")
    assert repo.git("show", ":notes.txt") + "\n" == reverted
    assert read(repo).decode() == ("rewritten\n" if unstaged else reverted)


@each_way
@pytest.mark.parametrize("feature_is", ["checked out", "not checked out", "in a worktree"])
def test_a_range(repo, follow, way, feature_is):
    repo.commit({"notes.txt": notes()})
    repo.git("switch", "-qc", "feature")
    repo.commit({"notes.txt": notes({6: "BUG"}, "new")})
    holder = repo
    if feature_is != "checked out":
        repo.git("switch", "-q", "main")
    if feature_is == "in a worktree":
        holder = Repo(repo.root.parent / "other tree")
        repo.git("worktree", "add", "-q", holder.root, "feature")
    follow(repo.diffbisect("run", "--target", "main..feature", *way, "--", *NO_BUG).stdout)
    assert holder.git("branch", "--show-current") == "feature"
    assert read(holder).decode() == notes({6: "old"}, "new")


@each_way
def test_a_cluster(repo, follow, way):
    edit_notes(repo, {6: "BUG"}, count=40)
    done = repo.diffbisect("run", "--max-probes", 6, *way, "--", *NO_BUG)
    assert done.returncode == 3
    assert "whole cluster" in done.stdout
    follow(done.stdout)
    assert b"BUG" not in read(repo)
    assert b"new" in read(repo)


@pytest.mark.parametrize("way", WAYS[1:], ids=["patch", "stash"])
def test_a_live_ignored_file_is_replaced_only_by_way_of_a_backup(repo, follow, way):
    repo.commit({".env": "KEY=sample\n"})
    repo.git("rm", "-q", "--cached", ".env")
    repo.write({".gitignore": ".env\n", ".env": "KEY=live\n"})
    follow(repo.diffbisect("run", *way, *shell("grep -q sample .env")).stdout)
    assert read(repo, ".env") == b"KEY=sample\n"
    assert repo.git("show", "stash:.env") == "KEY=live"


@pytest.mark.parametrize("name", ODD_NAMES[1::2])
def test_an_odd_patch_file_and_an_odd_worktree(repo, follow, name):
    repo.commit({"notes.txt": notes()})
    holder = Repo(repo.root.parent / name)
    repo.git("worktree", "add", "-qb", "feature", holder.root)
    holder.commit({"notes.txt": notes({6: "BUG"})})
    follow(repo.diffbisect("run", "--target", "..feature", "--patch", name, "--", *NO_BUG).stdout)
    assert read(holder).decode() == notes()


@each_way
def test_a_culprit_that_a_sparse_checkout_leaves_out(repo, follow, way):
    repo.commit({"in/file": "1\n", "out [a]/notes.txt": notes()})
    repo.commit({"out [a]/notes.txt": notes({6: "BUG"})})
    repo.git("sparse-checkout", "set", "--cone", "in")
    done = repo.diffbisect(
        "run", "--base", "HEAD^", *way, *shell("! grep -rq BUG ../out*"), cwd="in"
    )
    assert "sparse checkout leaves out" in done.stdout
    follow(done.stdout, "in")
    assert read(repo, "out [a]/notes.txt").decode() == notes()


def test_the_patch_of_a_huge_file_is_made_only_when_asked_for(repo, say, follow):
    filler = b"x" * MAX_TEXT_BYTES
    repo.commit({"huge": filler})
    repo.write({"huge": filler + b"BUG"})
    repo.search(*shell("! tail -c 3 huge | grep -q BUG"))
    assert load_last(Repository.discover(repo.root)).revert.patch == b""
    follow(repo.diffbisect("show", "--patch", "../fix.patch").stdout)
    assert read(repo, "huge") == filler


def test_a_submodule(repo, say, follow):
    library = Repo.create(repo.root.parent / "library")
    good = library.commit({"notes.txt": notes()})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    repo.commit()
    inner = Repo(repo.root / "lib")
    inner.commit({"notes.txt": notes({1: "BUG"})})
    repo.search(*shell("grep -q 'old 1' lib/notes.txt"))
    follow(say("revert", exits=2))
    assert inner.git("rev-parse", "HEAD") == good


def test_a_patch_on_stdout_is_nothing_but_the_patch(repo):
    edit_notes(repo, {6: "BUG"})
    done = repo.diffbisect("run", "--patch", "-", "--", *NO_BUG)
    assert done.stdout.startswith("diff --git ")
    assert "Found 1 culprit" in done.stderr
    repo.git("apply", input=done.stdout.encode())
    assert read(repo).decode() == notes({6: "old"}, "new")


def test_a_stash_entry_is_the_revert_and_all_that_changes(repo, say):
    edit_notes(repo, {6: "BUG"})
    repo.git("stash", "store", "-m", "mine", repo.git("stash", "create"))
    before = repo.state()[:2]
    result = repo.search("--stash", "--", *NO_BUG)
    assert repo.state()[:2] == before
    assert repo.git("stash", "list", "--format=%gs") == "diffbisect: revert H6\nmine"
    assert result["stash"] == repo.git("rev-parse", "stash")
    assert repo.git("stash", "show", "-p", "-U0").endswith("\n-BUG 6\n+old 6")


@pytest.mark.parametrize("option", ["--patch", "--html"])
def test_an_unwritable_output_is_refused_before_any_probe(repo, say, option):
    edit_notes(repo, {6: "BUG"})
    for path in ("missing/file", ".", "x" * 300):
        assert "cannot write" in say("run", option, path, "--", *NO_BUG, exits=2)
    assert not (repo.root / ".git" / "diffbisect").exists()
