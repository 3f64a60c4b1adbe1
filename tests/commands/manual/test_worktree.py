import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands.manual.person import BUGGY, answer, look, refused, say, worktree_of
from support import Repo, culprit_paths

pytestmark = pytest.mark.slow


def saved_patch(done):
    assert done.returncode == 0, done.stderr
    return re.search(r"/\S+\.patch", done.stderr)[0]


@pytest.mark.parametrize("leaving", ["good", "reset"])
def test_edits_are_saved_as_a_patch_byte_for_byte(pages, tmp_path, leaving):
    for key, value in (("diff.noprefix", "true"), ("color.ui", "always")):
        pages.git("config", key, value)
    worktree = worktree_of(say(pages, "start"))
    edits = {
        "pages/p00.txt": b"\xef\xbb\xbfdebug\r\ncaf\xe9",
        "new folder/shot \xe9.png": bytes(range(256)),
        "empty": b"",
    }
    worktree.commit({"committed.txt": "too\n"})
    worktree.write(edits | {"pages/p01.txt": None})
    patch = saved_patch(pages.diffbisect(leaving))
    assert not (worktree.root / "new folder").exists()
    pages.git("clone", "-q", ".", tmp_path / "base")
    base = Repo(tmp_path / "base")
    base.git("apply", "--whitespace=nowarn", patch)
    assert {name: (base.root / name).read_bytes() for name in edits} == edits
    assert (base.root / "committed.txt").exists() and not (base.root / "pages/p01.txt").exists()


def test_status_leaves_edits_in_place_and_no_edits_make_no_patch(pages):
    worktree = worktree_of(say(pages, "start"))
    assert "patch" not in pages.diffbisect("good").stderr
    worktree.write({"pages/p00.txt": "debug\n"})
    assert "patch" not in pages.diffbisect("status").stderr
    assert (worktree.root / "pages/p00.txt").read_text() == "debug\n"


def test_ignored_files_are_copied_and_stay(pages):
    pages.write({"deps/lib.js": "lib", "big.local": "x", "shared.local": "y"})
    before = pages.state()
    worktree = worktree_of(say(pages, "start", "--without", "big.local", "--link", "shared.local"))
    worktree.write({"deps/lib.js": "patched", "built.local": "output"})
    assert "patch" not in pages.diffbisect("good").stderr
    assert (worktree.root / "deps/lib.js").read_text() == "patched"
    assert (worktree.root / "built.local").exists()
    assert (worktree.root / "shared.local").is_symlink()
    assert not (worktree.root / "big.local").exists()
    pages.diffbisect("reset")
    assert pages.state() == before


def test_file_that_only_full_ignores(pages):
    pages.git("stash", "-q")
    pages.commit({"settings": "tracked\n"})
    pages.git("stash", "pop", "-q")
    pages.git("rm", "-q", "--cached", "settings")
    pages.write({"settings": "live\n", ".gitignore": "settings\n"})
    worktree = worktree_of(say(pages, "start"))
    assert (worktree.root / "settings").read_text() == "tracked\n"
    done = worktree.diffbisect("good")
    assert (worktree.root / "settings").read_text() == "live\n"
    assert f"cd {worktree.root}" in done.stderr and "patch" not in done.stderr
    assert culprit_paths(answer(pages)[-1]) == [BUGGY]


@pytest.fixture
def shop(repo):
    """An editable install, as pip makes it for a src layout."""
    names = [f"src/shop/m{number}.py" for number in range(4)]
    repo.commit(dict.fromkeys(names, "X = 1\n") | {".gitignore": ".venv/\n__pycache__/\n"})
    repo.write(dict.fromkeys(names, "X = 2\n") | {names[2]: "X = 9\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    (packages,) = repo.root.glob(".venv/lib/*/site-packages")
    (packages / "__editable__.shop.pth").write_text(f"{repo.root}/src\n")
    return repo


TRY_SHOP = "python -c 'from shop import m2; assert m2.X < 9'"


def activated(venv, line, cwd):
    script = f'. "$0/bin/activate" && {line}'
    return subprocess.run(["sh", "-c", script, venv], cwd=cwd, capture_output=True, text=True)


def test_editable_install_leads_to_the_candidate(shop):
    shown = activated(shop.root / ".venv", "git diffbisect start", shop.root).stdout
    venv = say(shop, "status")["venv"]
    assert f". {venv}/bin/activate" in shown
    assert "activate" not in activated(venv, "git diffbisect status", shop.root).stdout

    def judge(worktree):
        return "bad" if activated(venv, TRY_SHOP, worktree.root).returncode else "good"

    assert culprit_paths(answer(shop, judge)[-1]) == ["src/shop/m2.py"]


def test_command_finishes_from_the_worktrees_own_environment(shop):
    state = say(shop, "start")
    done = activated(state["venv"], f"git diffbisect -- {TRY_SHOP}", state["worktree"])
    assert done.returncode == 0, done.stderr
    assert culprit_paths(say(shop, "show")) == ["src/shop/m2.py"]


def test_deleted_worktree_comes_back(pages):
    before = pages.state()
    say(pages, "start")
    state = answer(pages, times=2)[-1]
    worktree = worktree_of(state)
    verdict = look(worktree)
    shutil.rmtree(worktree.root)
    assert say(pages, "status") == state and look(worktree) == verdict
    pages.git("worktree", "remove", "--force", worktree.root)
    assert say(pages, verdict)["answers"] == 3
    shutil.rmtree(Path.home() / ".cache")
    assert culprit_paths(answer(pages)[-1]) == [BUGGY]
    assert pages.state() == before


def test_answer_about_a_stale_worktree_is_not_recorded(pages):
    """As after a kill between saving an answer and laying out the next candidate."""
    say(pages, "start")
    journal = pages.root / ".git/diffbisect/manual/journal.jsonl"
    say(pages, "good")
    answered = journal.read_bytes()
    say(pages, "undo")
    journal.write_bytes(answered)
    assert refused(pages, "bad")["code"] == "stale-worktree"
    state = say(pages, "status")
    assert (state["answers"], look(worktree_of(state))) == (1, "bad")


def test_search_outlives_edits_and_gc_in_the_checkout(pages):
    say(pages, "start")
    pages.git("checkout", "-q", ".")
    pages.git("gc", "-q", "--prune=now")
    assert culprit_paths(answer(pages)[-1]) == [BUGGY]


def test_hooks_do_not_run_and_odd_names_stay_text(tmp_path):
    repo = Repo.create(tmp_path / "my \x1b[31mproject")
    repo.commit({BUGGY: "old\n", "pages/a.txt": "old\n"})
    repo.write({BUGGY: "crooked\n", "pages/a.txt": "new\n"})
    repo.write({".git/hooks/post-checkout": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    os.chmod(repo.root / ".git/hooks/post-checkout", 0o755)
    assert "\x1b" not in repo.diffbisect("start").stdout
    assert culprit_paths(answer(repo, inside=True)[-1]) == [BUGGY]
    assert not (tmp_path / "ran").exists()


def test_reset_after_the_checkout_was_moved_saves_edits_and_leaves_nothing(pages, tmp_path):
    worktree = worktree_of(say(pages, "start"))
    worktree.write({"pages/p00.txt": "debug\n"})
    moved = Repo(pages.root.rename(tmp_path / "moved"))
    assert "+debug" in Path(saved_patch(moved.diffbisect("reset"))).read_text()
    assert not worktree.root.exists()
    assert len(moved.git("worktree", "list").splitlines()) == 1


def test_a_source_looks_new_once_its_header_has_changed(repo):
    repo.commit({"Makefile": "", "a.c": '#include "a.h"\n', "a.h": "1\n", "b": "1\n"})
    repo.write({"a.h": "2\n", "b": "2\n"})
    source = worktree_of(say(repo, "start")).root / "a.c"
    os.utime(source, (0, 0))
    say(repo, "good")
    assert source.stat().st_mtime > 0


def test_a_tracked_link_into_the_checkout_leads_into_the_worktree(repo):
    (repo.root / "link").symlink_to(repo.root / "a")
    repo.commit({"a": "old\n", "b": "old\n"})
    repo.write({"a": "new\n", "b": "new\n"})
    root = worktree_of(say(repo, "start")).root
    assert "patch" not in repo.diffbisect("good").stderr
    assert (root / "link").resolve() == root / "a"
