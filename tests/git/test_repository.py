import os
import shutil
from contextlib import closing

import pytest
from notes import NO_BUG, edit_notes, notes
from support import Repo
from terminal import Terminal

from git_diffbisect.errors import RuntimeFault
from git_diffbisect.files import Entry, Mode
from git_diffbisect.git import GitError, Repository
from git_diffbisect.git.blobs import Blobs


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("name", ["plain", "new\nline\n"])
def test_the_places_of_a_linked_worktree(repo, tmp_path, name):
    repo.commit({f"{name}/file": "1\n"})
    repo.git("worktree", "add", "-q", tmp_path / "linked")
    git_dir = repo.root / ".git/worktrees/linked"
    assert Repository.discover(tmp_path / "linked" / name) == Repository(
        tmp_path / "linked", git_dir, repo.root / ".git", git_dir / "index", f"{name}/"
    )


def test_a_search_in_a_folder_whose_name_needs_quoting(tmp_path):
    repo = Repo.create(tmp_path / 'new\nline "\\:')
    edit_notes(repo, {3: "BUG"})
    assert repo.search("--", *NO_BUG)["culprits"] == ["H3"]


def test_a_git_that_is_too_old_is_named(repo, tmp_path, monkeypatch):
    says = 'case "$*" in *version) echo "git version $SAYS"; exit; esac'
    script(tmp_path / "git", f'{says}; exec {shutil.which("git")} "$@"')
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    for version in ("2.34.0", "2.100.1 (Apple Git-154)", "3.0.0.rc1"):
        monkeypatch.setenv("SAYS", version)
        assert Repository.discover(repo.root).root == repo.root
    for version in ("2.33.8", "2.9.5", "1.99"):
        monkeypatch.setenv("SAYS", version)
        with pytest.raises(RuntimeFault, match=f"needs git 2.34 or later.* {version};"):
            Repository.discover(repo.root)


@pytest.mark.parametrize("unreadable", ["objects/pack/multi-pack-index", "objects/pack/pack-0.idx"])
def test_blobs_are_read_from_a_store_that_dulwich_cannot_read(repo, unreadable):
    repo.commit({"file": "packed\n"})
    repo.git("repack", "-qd")
    repo.git("config", "core.multiPackIndex", "false")
    future = b"MIDX\x09\x01" if "multi" in unreadable else b"\xfftOc\0\0\0\x09"
    (repo.root / ".git" / unreadable).write_bytes(future + bytes(2000))
    (repo.root / ".git/objects/pack/pack-0.pack").write_bytes(b"PACK\0\0\0\x09" + bytes(40))
    with closing(Blobs(Repository.discover(repo.root))) as blobs:
        entry = Entry("file", Mode.REGULAR, repo.git("rev-parse", "HEAD:file"))
        assert blobs.read(entry) == b"packed\n"
        with pytest.raises(GitError):
            blobs.read(Entry("absent", Mode.REGULAR, "1" * 40))


def test_git_can_ask_for_a_passphrase_in_a_partial_clone(repo, tmp_path):
    repo.commit({"notes.txt": notes()})
    repo.commit({"notes.txt": notes({3: "BUG"})})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--filter=blob:none", repo.root.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    ask = 'echo Passphrase: >/dev/tty; read word </dev/tty; test "$word" = sesame'
    server = script(tmp_path / "server", f'{ask} && exec git upload-pack "$@"')
    clone.git("config", "remote.origin.uploadpack", server)
    command = ["git", "diffbisect", "--target", "HEAD^!", "--", *NO_BUG]
    with Terminal(command, clone.root, {"GIT_NO_LAZY_FETCH": "0"}) as terminal:
        assert terminal.until("Passphrase:")
        terminal.type("sesame\n")
        code, shown = terminal.finish()
    assert code == 0 and "Found 1 culprit" in shown
