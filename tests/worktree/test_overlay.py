"""What only overlays give, and how a search goes on without them."""

import json
import os
import subprocess

import pytest
from notes import NO_BUG, edit_notes, shell
from support import Repo
from worktree.kit import CHECK, OR_ABORT, only, sh, snapshot

from git_diffbisect.worktree.linux import SWITCH, with_mounts

pytestmark = only("overlay")


@pytest.fixture
def project(repo):
    repo.write({".gitignore": "deps\n", "deps/index": "a\n"})
    edit_notes(repo, {2: "BUG"}, count=2)
    return repo


def test_the_candidate_is_at_the_checkouts_own_path(tmp_path):
    repo = Repo.create(tmp_path / "a, b:c\\d\té")
    repo.write({"../sibling": ""})
    edit_notes(repo, {2: "BUG"}, count=2)
    before = snapshot(tmp_path)
    test = f'test -e ../sibling {OR_ABORT}; cd "$0"; touch junk; {CHECK}'
    result = repo.search(*shell(test), repo.root)
    assert (result["culprits"], result["isolation"]) == (["H2"], "overlay")
    assert snapshot(tmp_path) == before


def test_files_keep_the_users_times_unless_they_differ(project, prober):
    project.write({"same": "1\n", "deps/built": ""})
    probe, newer = prober(project), "echo $(find notes.txt same -newer deps/built)"
    assert probe(newer) == ""
    assert probe(newer, {"same": "2\n"}) == "same"
    assert probe(newer) == "same"  # what the last probe built from it may still be there
    assert probe(newer, {"notes.txt": ""}, clean=True) == "notes.txt"


def test_another_commit_shows_nothing_of_the_working_tree(project):
    project.commit()
    project.write({"untracked": "", "notes.txt": "edited\n", "deps/built": ""})
    alone = f"test ! -e untracked -a notes.txt -nt deps/built {OR_ABORT}"
    assert project.search("--target", "HEAD^!", *shell(f"{alone}; {CHECK}"))["culprits"] == ["H2"]


@pytest.mark.slow
def test_a_command_that_overlays_mislead_goes_on_with_copies(project):
    # A daemon that is given the probe's folder finds the checkout there, with all the changes.
    command = shell(f'test "$PWD" != {project.root} && {CHECK}')
    done = project.diffbisect("--json", "--isolation", "auto", *command)
    result = json.loads(done.stdout)
    assert (result["culprits"], result["isolation"]) == (["H2"], "copy")
    assert "behaves otherwise under overlays" in done.stderr
    assert project.search("--resume", "--isolation", "auto", *command)["isolation"] == "copy"
    assert project.search(*command, exits=2)["error"]["code"] == "base-does-not-pass"


@pytest.mark.slow
def test_a_setup_that_overlays_hinder_goes_on_with_copies(project):
    options = "--isolation", "auto", "--setup", f'test "$PWD" != {project.root}'
    assert project.search(*options, "--", *NO_BUG)["isolation"] == "copy"


def test_an_ignored_file_that_changes_meanwhile_is_named(project, aside):
    os.link(project.root / "deps/index", aside / "same")
    stderr = project.diffbisect(*shell(f"echo >>{aside}/same; {CHECK}")).stderr
    assert "The ignored file deps/index changed during the search" in stderr


def test_no_variable_is_put_on_a_command_line(tmp_path):
    env = {"a//b:_token": "se cret ${HOME} '\\", "PATH": os.defpath}
    words, carried = with_mounts([], [], tmp_path, tmp_path, env)
    assert "cret" not in " ".join(words)
    shown = subprocess.check_output([*words, "env"], cwd=tmp_path, env=carried, text=True)
    assert [line for line in shown.splitlines() if "cret" in line] == [
        f"a//b:_token={env['a//b:_token']}"
    ]


def test_where_there_are_no_overlays_auto_copies_and_overlay_is_refused(project, monkeypatch):
    monkeypatch.setenv(SWITCH, "1")
    assert project.search("--isolation", "auto", "--", *NO_BUG)["isolation"] == "copy"
    assert project.search("--", *NO_BUG, exits=2)["error"]["code"] == "no-overlay"


def test_a_mount_in_the_checkout_is_given_as_the_reason_for_copying(project):
    search = f'git diffbisect --isolation auto -- sh -c "{CHECK}" 2>&1'
    output = sh(project, f"unshare -rm sh -ec 'mount -t tmpfs none deps; {search}'")
    assert f"another file system is mounted at {project.root}/deps" in output
