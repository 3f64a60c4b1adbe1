"""`revert` edits the user's files, so whatever it replaces must come back byte for byte."""

import os
import shutil

import pytest
from notes import NO_BUG, edit_notes, notes, shell

pytestmark = pytest.mark.slow


def files(repo):
    return repo.state()[0]


def test_takes_out_only_the_culprit_and_the_undo_puts_it_back(repo, say, follow):
    edit_notes(repo, {6: "BUG"})
    repo.write({"untracked": "1\n"})
    repo.search("--", *NO_BUG)
    before, index, _ = repo.state()
    message = say("revert")
    assert (repo.root / "notes.txt").read_text() == notes({6: "old"}, "new")
    assert repo.state()[1] == index
    assert repo.git("stash", "list") == "stash@{0}: diffbisect: files before reverting H6"
    assert "+BUG 6" in repo.git("stash", "show", "-p")
    assert "already has this revert" in say("revert", exits=2)
    follow(message)
    assert files(repo) == before
    assert "already" in follow(message)
    assert len(repo.git("stash", "list").splitlines()) == 1


def test_every_kind_of_change_goes_and_comes_back(repo, say, follow):
    moved = notes(count=20)
    repo.commit({"gone": "1\n", "bin": b"\0old", "mode": "2\n", "type": "3\n", "from": moved})
    base = files(repo)
    repo.write({"gone": None, "bin": b"\0new", "type": None, "from": None})
    repo.write({"to": moved, "new/deep/secret": "4\n"})
    (repo.root / "new/deep/secret").chmod(0o600)
    (repo.root / "mode").chmod(0o755)
    (repo.root / "type").symlink_to("mode")
    full = files(repo)
    test = "test -f gone -a ! -x mode -a ! -L type -a -f from -a ! -f new/deep/secret"
    assert len(repo.search(*shell(f"{test} && grep -q old bin"))["culprits"]) == 6
    message = say("revert")
    assert files(repo) == base
    assert not (repo.root / "new").exists()
    follow(message)
    assert files(repo) == full


@pytest.mark.parametrize(("old", "new"), [("a", "a/b"), ("a/b", "a")])
def test_a_file_and_a_folder_change_places(repo, say, follow, old, new):
    repo.commit({old: "old\n"})
    base = files(repo)
    repo.git("rm", "-q", old)
    repo.write({new: "something else\n"})
    full = files(repo)
    repo.search(*shell(f"test -f {old}"))
    message = say("revert")
    assert files(repo) == base
    follow(message)
    assert files(repo) == full


def test_an_ignored_file_in_a_folder_is_never_destroyed(repo, say):
    repo.commit({"a": "old\n", ".gitignore": "*.log\n"})
    repo.write({"a": None, "a/b": "something else\n"})
    repo.search(*shell("test -f a"))
    repo.write({"a/precious.log": "1\n"})
    before = repo.state()
    assert "a/precious.log" in say("revert", exits=2)
    assert repo.state() == before


def test_a_live_env_file_that_git_ignores_is_saved(repo, say, follow):
    repo.commit({".env": "KEY=sample\n"})
    repo.git("rm", "-q", "--cached", ".env")
    repo.write({".gitignore": ".env\n", ".env": "KEY=live\r\n"})
    (repo.root / ".env").chmod(0o600)
    before = files(repo)
    repo.search(*shell("grep -q sample .env"))
    message = say("revert")
    assert "replaced .env, which git ignores" in message
    assert files(repo)[repo.root / ".env"] == (0o100600, b"KEY=sample\n")
    assert repo.git("show", "stash:.env") == "KEY=live\r"
    follow(message)
    assert files(repo) == before


def test_what_a_filter_strips_is_kept(repo, say, follow):
    repo.git("config", "filter.strip.clean", "sed /SECRET/d")
    repo.git("config", "filter.strip.smudge", "sed '1i SECRET placeholder'")
    repo.commit({".gitattributes": "notes.txt filter=strip\n", "notes.txt": notes()})
    repo.write({"notes.txt": "SECRET live\n" + notes({3: "BUG"}, "new")})
    before = files(repo)
    repo.search("--", *NO_BUG)
    message = say("revert")
    reverted = "SECRET live\n" + notes({3: "old"}, "new")
    assert (repo.root / "notes.txt").read_text() == reverted
    follow(message)
    assert files(repo) == before


@pytest.mark.parametrize("autocrlf", ["false", "true", "input"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_file_keeps_its_line_endings(repo, say, follow, autocrlf, ending):
    repo.git("config", "core.autocrlf", autocrlf)
    repo.commit({"notes.txt": notes().replace("\n", ending)})
    repo.write({"notes.txt": notes({3: "BUG"}, "new").replace("\n", ending)})
    before = files(repo)
    repo.search("--", *NO_BUG)
    message = say("revert")
    reverted = notes({3: "old"}, "new").replace("\n", ending)
    assert (repo.root / "notes.txt").read_bytes() == reverted.encode()
    follow(message)
    assert files(repo) == before


def test_what_a_filter_hides_in_a_culprit_is_said_to_be_gone(repo, say, follow):
    repo.git("config", "filter.hide.clean", "sed s/=.*/=/")
    repo.commit({".gitattributes": "notes.txt filter=hide\n", "notes.txt": "a=\n-\nb=\n"})
    repo.write({"notes.txt": "a=kept\n-\nBUG=gone\n"})
    repo.search("--", *NO_BUG)
    message = say("revert")
    assert "clean filter strips from notes.txt could not be kept" in message
    assert (repo.root / "notes.txt").read_text() == "a=kept\n-\nb=\n"
    follow(message)
    assert (repo.root / "notes.txt").read_text() == "a=kept\n-\nBUG=gone\n"


def test_the_outputs_of_a_deleted_notebook_are_said_to_be_gone(repo, say):
    repo.git("config", "filter.strip.clean", "sed /^OUT/d")
    repo.commit({".gitattributes": "*.nb filter=strip\n"})
    repo.write({"new.nb": "train\nOUT results\n"})
    repo.search(*shell("test ! -f new.nb"))
    assert "clean filter strips from new.nb could not be kept" in say("revert")
    assert repo.git("show", "stash:new.nb") == "train\nOUT results"


def test_a_file_that_gets_its_old_name_back_keeps_its_bytes(repo, say):
    repo.commit({".gitattributes": "* text=auto\n", "from": notes()})
    mixed = notes().replace("\n", "\r\n", 3).encode()
    repo.write({"from": None, "to": mixed})
    (repo.root / "to").chmod(0o600)
    repo.search(*shell("test -f from"))
    say("revert")
    assert files(repo)[repo.root / "from"] == (0o100600, mixed)


def test_a_read_only_file_keeps_its_hard_links(repo, say, follow, tmp_path):
    edit_notes(repo, {6: "BUG"})
    link = tmp_path / "link"
    link.hardlink_to(repo.root / "notes.txt")
    link.chmod(0o444)
    repo.search("--", *NO_BUG)
    message = say("revert")
    assert (link.read_text(), link.stat().st_mode) == (notes({6: "old"}, "new"), 0o100444)
    follow(message)
    assert link.samefile(repo.root / "notes.txt") and "BUG" in link.read_text()


def test_two_names_of_one_file_get_their_own_bytes_back(repo, say):
    repo.commit({"a": "1\n", "b": "2\n"})
    base = files(repo)
    repo.write({"a": "BUG\n", "b": None})
    (repo.root / "b").hardlink_to(repo.root / "a")
    repo.search(*shell("! grep -q BUG a b"))
    say("revert")
    assert files(repo) == base


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give files away")
def test_root_leaves_the_files_with_their_owners(repo, say, follow):
    def owner(path):
        return (repo.root / path).stat().st_uid

    repo.commit({"sub/edited": "1\n", "sub/deep/gone": "2\n"})
    shutil.rmtree(repo.root / "sub/deep")
    repo.write({"sub/edited": "BUG\n", "sub/added": "BUG!\n"})
    for path, user in (("sub", 1000), ("sub/edited", 1001), ("sub/added", 1002)):
        os.chown(repo.root / path, user, user)
    repo.search(*shell("! grep -rq BUG sub && test -f sub/deep/gone"))
    message = say("revert")
    assert [owner(path) for path in ("sub/edited", "sub/deep", "sub/deep/gone")] == [
        1001,
        1000,
        1000,
    ]
    follow(message)
    assert [owner(path) for path in ("sub/edited", "sub/added")] == [1001, 1002]


@pytest.mark.parametrize("note", ["text", "[]", "[1, 2]", '{"version": 2}'])
def test_a_damaged_backup_gets_a_clear_message(repo, say, note):
    repo.commit({"a": "1\n"})
    index = repo.git("commit-tree", "-m", note, "HEAD^{tree}")
    title = "diffbisect: files before reverting H1"
    entry = repo.git("commit-tree", "-p", "HEAD", "-p", index, "-m", title, "HEAD^{tree}")
    assert "is damaged" in say("revert", "--undo", entry, exits=1)


def test_the_undo_saves_edits_made_since_the_revert(repo, say, follow):
    edit_notes(repo, {6: "BUG"})
    repo.search("--", *NO_BUG)
    message = say("revert")
    repo.write({"notes.txt": "an hour of work\n"})
    second = follow(message)
    assert (repo.root / "notes.txt").read_text() == notes({6: "BUG"}, "new")
    follow(second)
    assert (repo.root / "notes.txt").read_text() == "an hour of work\n"


def test_refuses_when_the_file_was_edited_and_offers_what_still_works(repo, say, follow):
    edit_notes(repo, {2: "BUG"})
    repo.search("--", *NO_BUG)
    repo.write({"notes.txt": notes({2: "BUG", 8: "later"}, "new")})
    before = repo.state()
    message = say("revert", exits=2)
    assert repo.state() == before
    follow(message)
    assert (repo.root / "notes.txt").read_text() == notes({2: "old", 8: "later"}, "new")


def test_refuses_without_a_finished_search(repo, say):
    edit_notes(repo, {6: "BUG"}, count=40)
    assert "No search has finished" in say("revert", exits=2)
    repo.search("--max-probes", 4, "--", *NO_BUG, exits=3)
    before = repo.state()
    assert "did not finish" in say("revert", exits=2)
    assert repo.state() == before


def test_the_undo_takes_only_its_own_entries(repo, say):
    edit_notes(repo, {6: "BUG"})
    repo.git("stash")
    before = repo.state()
    for name in ("stash@{0}", "HEAD", "nonsense", ""):
        assert "is not a stash entry that" in say("revert", "--undo", name, exits=2)
    assert repo.state() == before


def test_says_when_the_culprit_is_still_staged(repo, say):
    edit_notes(repo, {6: "BUG"})
    repo.git("add", "-A")
    repo.search("--", *NO_BUG)
    assert "index is unchanged" in say("revert")
    assert "BUG" in repo.git("show", ":notes.txt")


def test_leaves_the_folder_that_the_user_stands_in(repo, say, follow):
    repo.commit({"notes.txt": notes()})
    repo.write({"sub/added": "1\n"})
    repo.search(*shell("test ! -f sub/added"))
    message = say("revert", cwd="sub")
    assert os.listdir(repo.root / "sub") == []
    follow(message, "sub")
    assert os.listdir(repo.root / "sub") == ["added"]


def test_after_gc_the_patch_still_applies(repo, say, follow):
    edit_notes(repo, {6: "BUG"})
    repo.search("--", *NO_BUG)
    repo.git("gc", "-q", "--prune=now")
    shutil.rmtree(repo.root / ".git" / "diffbisect" / "runs")
    assert "pruned" in say("revert", exits=1)
    follow(say("show"))
    assert (repo.root / "notes.txt").read_text() == notes({6: "old"}, "new")


@pytest.mark.parametrize("new", ["Src/util", "src/Util"])
def test_a_rename_that_changes_only_case_goes_and_comes_back(repo, say, follow, new):
    if not (repo.root / ".GIT").exists():
        pytest.skip("needs a disk that ignores case")
    repo.commit({".gitignore": "cache\n", "Src/Util": notes(count=9), "Src/cache": ""})
    repo.git("rm", "-q", "--cached", "Src/Util")
    (repo.root / "Src/Util").rename(repo.root / f"Src/{new[4:]}")
    (repo.root / "Src").rename(repo.root / new[:3])
    repo.write({new: notes({1: "edited", 9: "edited"}, count=9)})
    repo.git("add", "-A")
    before, test = files(repo), "grep -q old src/util || exit 200; find . | grep -qx ./Src/Util"
    assert len(repo.search(*shell(test))["culprits"]) == 1
    message = say("revert")
    assert (repo.root / "Src/Util").read_text().count("edited") == 2
    assert repo.root / "Src/Util" in files(repo)
    follow(message)
    assert files(repo) == before
