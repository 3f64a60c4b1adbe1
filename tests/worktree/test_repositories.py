"""Submodules, filters, and clones that are not the plain kind."""

import pytest
from notes import NO_BUG, edit_notes, notes, shell
from support import Repo, culprit_paths, needs
from worktree.kit import CHECK, OR_ABORT, temporary_files

pytestmark = pytest.mark.slow


def submodule(repo, *args):
    repo.git("-c", "protocol.file.allow=always", "submodule", "--quiet", *args)


@pytest.fixture
def outer(repo, tmp_path):
    """It holds `lib`, which holds `inner`. Their origins are gone, so nothing can be fetched."""
    origins = tmp_path / "origins"
    inner, lib = Repo.create(origins / "inner"), Repo.create(origins / "lib")
    inner.commit({"deep": "fine\n"})
    submodule(lib, "add", str(inner.root), "inner")
    lib.commit({"code": "fine\n", ".gitignore": "built\n"})
    submodule(repo, "add", "--name", "another-name", str(lib.root), "lib")
    submodule(repo, "update", "--init", "--recursive")
    origins.rename(tmp_path / "gone")
    edit_notes(repo, {}, count=2)
    return repo


def test_nested_submodules_are_populated_and_mended_between_probes(outer):
    outer.write({"notes.txt": notes({2: "BUG"}, "new", 2), "lib/built": ""})
    before = outer.state()
    whole = f"grep -q fine lib/inner/deep && test -f lib/code -a -f lib/built {OR_ABORT}"
    clean = f"test ! -e lib/junk {OR_ABORT}"
    damage = "echo >lib/inner/deep; rm lib/code lib/.git; touch lib/junk"
    assert outer.search(*shell(f"{whole}; {clean}; {damage}; {CHECK}"))["culprits"] == ["H2"]
    assert outer.state() == before
    assert temporary_files() == []


def test_a_pointer_is_the_culprit(outer):
    Repo(outer.root / "lib/inner").commit({"deep": "BUG\n"})
    Repo(outer.root / "lib").commit()
    outer.write({"lib/built": ""})
    test = f"test -f lib/inner/deep -a -f lib/built {OR_ABORT}; ! grep -q BUG lib/inner/deep"
    result = outer.search(*shell(test))
    assert (culprit_paths(result), result["regions"][0]["kind"]) == (["lib"], "submodule")


def test_a_removed_submodule_comes_back_in_base(outer):
    outer.git("rm", "-q", "lib")
    assert culprit_paths(outer.search(*shell("test -f lib/inner/deep"))) == ["lib"]


def test_an_uninitialised_submodule_stays_empty(outer, tmp_path):
    outer.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    clone.write({"notes.txt": notes({2: "BUG"}, "new", 2)})
    assert clone.search(*shell(f"rmdir lib {OR_ABORT}; {CHECK}"))["culprits"] == ["H2"]
    message = clone.search(*shell("cat lib/code"), exits=2)["error"]["message"]
    assert "git submodule update --init" in message


def test_a_pointer_to_a_commit_that_was_never_fetched(outer):
    outer.git("update-index", "--cacheinfo", f"160000,{'1' * 40},lib")
    error = outer.search("--staged", *shell(CHECK), exits=2)["error"]
    assert error["code"] == "submodule-commit-missing"
    assert temporary_files() == []


def test_uncommitted_changes_in_a_submodule_are_named_as_the_likely_cause(outer):
    outer.write({"lib/code": "BUG\n"})
    message = outer.search(*shell("! grep -q BUG lib/code"), exits=2)["error"]["message"]
    assert "uncommitted changes in the submodule lib" in message


@needs("git-lfs")
def test_lfs_files_hold_their_content(repo):
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.bin")
    repo.commit({"same.bin": "data\n", "a.bin": "data 1\n", "b.bin": "data 2\n"})
    repo.write({"a.bin": "data 3\n", "b.bin": "data BUG\n"})
    before = repo.state()
    test = f'test "$(cat *.bin | grep -c ^data)" = 3 {OR_ABORT}; ! grep -q BUG b.bin'
    result = repo.search(*shell(test))
    assert set(culprit_paths(result)) == {"b.bin"}
    assert repo.state() == before


@pytest.mark.parametrize("by", ["attributes", "autocrlf"])
def test_line_endings_are_those_of_a_checkout(repo, by):
    if by == "attributes":
        repo.write({".gitattributes": "*.txt text eol=crlf\n"})
    else:
        repo.git("config", "core.autocrlf", "true")
    repo.commit({"notes.txt": notes().replace("\n", "\r\n")})
    repo.write({"notes.txt": notes({3: "BUG"}, "new").replace("\n", "\r\n")})
    test = f"test $(tr -cd '\\r' <notes.txt | wc -c) = 16 {OR_ABORT}; {CHECK}"
    assert repo.search(*shell(test))["culprits"] == ["H3"]


def test_a_change_of_attributes_is_the_culprit(repo):
    repo.commit({"run.sh": "true\n", "notes.txt": notes(count=2)})
    repo.commit({".gitattributes": "*.sh eol=crlf\n", "notes.txt": notes(word="new", count=2)})
    result = repo.search("--target", "HEAD^!", *shell("sh run.sh || exit 1"))
    assert culprit_paths(result) == [".gitattributes"]


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_is_filled_in(repo, index):
    repo.commit({"in/notes.txt": notes(), "out/data": "1\n"})
    repo.git("sparse-checkout", "set", "--cone", index, "in")
    repo.write({"in/notes.txt": notes({3: "BUG"}, "new")})
    before = repo.state()
    result = repo.search(*shell(f"test -f ../out/data {OR_ABORT}; {CHECK}"), cwd="in")
    assert (result["culprits"], len(result["regions"])) == (["H3"], 8)
    assert repo.state() == before


@pytest.mark.parametrize(
    "options", ["--depth=2", "--filter=blob:none", "--filter=tree:0", "--filter=blob:none --sparse"]
)
def test_shallow_and_partial_clones(repo, tmp_path, options):
    repo.commit({"notes.txt": "first\n", "out/data": "1\n"})
    repo.commit({"notes.txt": notes()})
    repo.commit({"notes.txt": notes({3: "BUG"}, "new")})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", *options.split(), repo.root.as_uri(), str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    before = clone.state()
    is_there = "! -e" if "--sparse" in options else "-e"
    test = f"test {is_there} out/data {OR_ABORT}; {CHECK}"
    assert clone.search("--target", "HEAD^!", *shell(test))["culprits"] == ["H3"]
    assert clone.state() == before


def test_sha256(tmp_path):
    repo = Repo.create(tmp_path / "repo", "--object-format=sha256")
    Repo.create(repo.root / "lib", "--object-format=sha256").commit({"code": "1\n"})
    edit_notes(repo, {3: "BUG"})
    assert repo.search(*shell(f"test -f lib/code {OR_ABORT}; {CHECK}"))["culprits"] == ["H3"]


@pytest.mark.parametrize("kind", ["plain", "bare"])
def test_a_linked_worktree(repo, tmp_path, kind):
    repo.commit({"notes.txt": notes()})
    if kind == "bare":
        repo.git("clone", "-q", "--bare", ".", str(tmp_path / "bare"))
        repo = Repo(tmp_path / "bare")
    repo.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "linked"))
    linked = Repo(tmp_path / "linked")
    linked.write({"notes.txt": notes({3: "BUG"}, "new")})
    before = linked.state()
    assert linked.search("--", *NO_BUG)["culprits"] == ["H3"]
    assert linked.state() == before


def test_no_hook_runs_and_odd_names_are_no_trouble(tmp_path):
    repo = Repo.create(tmp_path / 'it\'s a "répo" $HOME')
    odd = ["-x", "a b/[c]*", "line\nbreak", ":(top)", "caf\udce9"]
    repo.commit(dict.fromkeys(odd, "old\n"))
    edit_notes(repo, {2: "BUG"}, count=2)
    repo.write(dict.fromkeys(odd, "new\n"))
    repo.write({".git/hooks/post-checkout": f"#!/bin/sh\ntouch {tmp_path}/hooked\n"})
    (repo.root / ".git/hooks/post-checkout").chmod(0o755)
    assert culprit_paths(repo.search("--", *NO_BUG)) == ["notes.txt"]
    assert not (tmp_path / "hooked").exists()
