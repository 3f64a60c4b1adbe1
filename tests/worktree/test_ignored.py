"""Ignored files come along, and no probe can write through to the user's."""

import os

import pytest
from notes import NO_BUG, edit_notes, notes, shell
from support import Repo, culprit_paths
from worktree.kit import CHECK, OR_ABORT, only, snapshot

from git_diffbisect.files import File, Mode

pytestmark = pytest.mark.slow

MIB = 2**20


@pytest.fixture
def project(repo):
    repo.write({".gitignore": ".env\ndeps\n"})
    edit_notes(repo, {2: "BUG"}, count=3)
    repo.write({".env": "secret\n", "deps/a/index": "a\n", "deps/b/index": "b\n"})
    return repo


def test_they_come_along_and_writes_stay_in_the_worktree(project, isolation):
    (project.root / "deps/absolute").symlink_to(project.root / "deps/a")
    (project.root / "deps/notes").symlink_to(project.root / "notes.txt")
    project.write({"new/untracked": "", "new/deps/index": "c\n"})
    before = project.state()
    present = f"grep -q secret .env && test -f deps/a/index -a -f new/deps/index {OR_ABORT}"
    writes = "echo more >>.env; echo more >>deps/absolute/index; rm -rf deps/b/*"
    done = project.diffbisect(*shell(f"{present}; {writes}; ! grep -q BUG deps/notes"))
    assert done.returncode == 0, done.stderr
    assert "notes.txt:3" in done.stdout
    notice = "Copying ignored files (13 bytes): .env, deps and new/deps"
    assert (notice in done.stderr) == (isolation == "copy")
    assert project.state() == before


@pytest.mark.parametrize("link", ["deps/ignored", "tracked"])
@pytest.mark.parametrize("way", ["folder", "file", "relative", "into the checkout", "by an alias"])
def test_a_link_is_read_through_and_never_written_through(project, prober, tmp_path, link, way):
    project.write({"../outside/index": "a\n"})
    (tmp_path / "alias").symlink_to(project.root)
    target = {
        "folder": tmp_path / "outside",
        "file": tmp_path / "outside/index",
        "relative": os.path.relpath(tmp_path / "outside", (project.root / link).parent),
        "into the checkout": project.root / "deps/a",
        "by an alias": tmp_path / "alias/deps/a",
    }[way]
    (project.root / link).symlink_to(target)
    project.commit()
    file = link if way == "file" else f"{link}/index"
    before, probe = snapshot(tmp_path), prober(project)
    script = f"git diff --exit-code; echo $(cat {file}); echo more >>{file}"
    assert [probe(script), probe(script), probe(script, clean=True)] == ["a", "a more", "a"]
    assert snapshot(tmp_path) == before


def test_a_link_that_only_a_candidate_has_is_not_written_through(project, prober, tmp_path):
    project.write({"../outside/index": "a\n"})
    before, probe = snapshot(tmp_path), prober(project)
    probe("true")
    files = {"link": File(Mode.SYMLINK, bytes(tmp_path / "outside"))}
    for _ in range(2):
        assert probe("cat link/index; echo more >>link/index", files, clean=True) == "a"
    assert snapshot(tmp_path) == before


def test_a_tracked_link_can_be_shared(project, prober, tmp_path):
    (tmp_path / "outside").mkdir()
    (project.root / "data").symlink_to(tmp_path / "outside")
    prober(project, link=("data",))("touch data/seen")
    assert os.listdir(tmp_path / "outside") == ["seen"]


def test_empty_folders_and_nested_clones_come_along(project, prober):
    (project.root / "new/logs").mkdir(parents=True)
    project.write({"new/file": ""})
    clone = Repo.create(project.root / "vendor/clone")
    clone.commit({"code": "committed\n"})
    clone.write({"code": "edited\n"})
    before = snapshot(project.root)
    script = "touch new/logs/x; cat vendor/clone/code; git -C vendor/clone commit -qam probe"
    assert prober(project)(script, {"new/file": None}) == "edited"
    paths = {region["path"] for region in project.search("--", *NO_BUG)["regions"]}
    assert paths == {"notes.txt", "new/file"}
    assert snapshot(project.root) == before


def test_files_that_the_user_makes_meanwhile_do_not_show(project, prober):
    probe = prober(project)
    listing = probe("ls . deps; cat notes.txt")
    project.write({"later": "", "folder/later": "", "notes.txt": "edited\n"})
    assert probe("ls . deps; cat notes.txt") == listing


@only("auto")
@pytest.mark.parametrize("change", [{".env": "other\n"}, {".env": None}, {"deps/c": ""}])
def test_resume_refuses_once_an_ignored_file_has_changed(project, change):
    project.search("--", *NO_BUG)
    project.write({"deps/__pycache__/x.pyc": ""})
    project.search("--resume", "--", *NO_BUG)
    project.write(change)
    error = project.search("--resume", "--", *NO_BUG, exits=2)["error"]
    assert error["code"] == "resume-mismatch"
    assert "ignored file" in error["message"]


@only("auto")
def test_a_new_hard_link_to_an_ignored_file_is_no_change(project, tmp_path):
    project.search("--", *NO_BUG)
    os.link(project.root / "deps/a/index", tmp_path / "other")
    project.search("--resume", "--", *NO_BUG)
    (tmp_path / "other").write_text("written\n")
    assert project.search("--resume", "--", *NO_BUG, exits=2)["error"]["code"] == "resume-mismatch"


def test_link_shares_and_without_leaves_out(project):
    test = f"test -L deps/a -a ! -e deps/b -a ! -e .env {OR_ABORT}; touch deps/a/seen; {CHECK}"
    options = "--link", "deps/a/", "--without", "deps/b", "--without", ".env"
    assert project.search(*options, *shell(test))["culprits"] == ["H2"]
    assert sorted(path.name for path in project.root.glob("deps/a/*")) == ["index", "seen"]


@only("copy")
@pytest.mark.parametrize("option", ["--link", "--without"])
def test_only_ignored_paths_can_be_named(project, option):
    error = project.search(option, "notes.txt", *shell(CHECK), exits=2)["error"]
    assert "git does not ignore notes.txt" in error["message"]


@only("copy")
def test_too_much_to_copy_is_refused_with_advice_that_works(project):
    project.write({"deps/big": bytes(2 * MIB)})
    message = project.search("--max-copy", 1, *shell(CHECK), exits=2)["error"]["message"]
    assert all(word in message for word in ("most of it in deps", "--without", "--link"))
    assert project.search("--max-copy", 1, "--link", "deps", *shell(CHECK))["culprits"] == ["H2"]


@only("copy")
def test_caches_and_builds_that_are_tied_to_their_place_stay_behind(project):
    project.write({"deps/a/CACHEDIR.TAG": "", "deps/a/big": bytes(2 * MIB)})
    project.write({"deps/b/meson-private/x": ""})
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
