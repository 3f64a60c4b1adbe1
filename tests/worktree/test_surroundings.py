"""What is the user's outside the checkout: their home, the folders around, and links' targets."""

import os
import socket
import sys
from pathlib import Path

import pytest
from notes import edit_notes, shell
from worktree.kit import CHECK, only, sh, snapshot


@pytest.fixture
def project(repo):
    repo.write({".gitignore": "link\n"})
    edit_notes(repo, {2: "BUG"}, count=2)
    return repo


@only("overlay")
@pytest.mark.parametrize("holds_tmpdir", [False, True])
def test_home_and_the_folders_around_are_private(
    project, prober, monkeypatch, tmp_path, tmp_path_factory, holds_tmpdir
):
    home, config, scratch = Path.home(), *map(tmp_path_factory.mktemp, ("config", "scratch"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(config))
    (home / "scratch").symlink_to(scratch)
    files = [f"{home}/{name}" for name in (".rc", ".cache/other/a", "work/a", "scratch/a")]
    files += [f"{config}/a", "../build/a"]
    project.write(dict.fromkeys(files, "user\n") | {f"{home}/.cache/tmp/x": ""})
    if holds_tmpdir:  # then home itself can have no overlay
        monkeypatch.setenv("TMPDIR", str(home / ".cache/tmp"))
        monkeypatch.setattr("tempfile.tempdir", None)
    before, probe = [snapshot(f) for f in (tmp_path, config, scratch)], prober(project)
    script = f"cat {' '.join(files)} | wc -l; echo probe | tee -a {' '.join(files)} ~/new >../new"
    assert probe.run(script).left_state
    assert [probe(script), probe(script, clean=True)] == ["12", "6"]
    assert sh(project, f"cat {' '.join(files)}; test ! -e ~/new").split() == ["user"] * 6
    assert [snapshot(folder) for folder in (tmp_path, config, scratch)] == before


@only("overlay")
def test_a_mount_in_home_leaves_the_rest_of_it_private(project):
    home = Path.home()
    project.write({f"{home}/.rc": "user\n", f"{home}/large": bytes(2**21), f"{home}/disk/a": ""})
    before = snapshot(home)
    writes = "echo >~/.rc; echo >~/new; echo >~/large; echo >~/disk/new"
    search = f'git diffbisect -- sh -c "{writes}; test -s ~/large && {CHECK}"'
    mount = "mount -t tmpfs -o mode=755 none ~/disk"
    sh(project, f"unshare -rm sh -ec '{mount}; {search}; test ! -e ~/disk/new'")
    assert snapshot(home) == before


def test_global_git_settings_are_read_and_not_changed(project, prober):
    project.git("config", "--global", "a.b", "user")
    probe, script = prober(project), "git config a.b; git config --global a.b probe; git config a.b"
    assert [probe(script).split(), probe(script, clean=True).split()] == [["user", "probe"]] * 2
    assert project.git("config", "a.b") == "user"


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_to_a_program_or_to_nothing_is_not_written_through(project, prober, aside, exists):
    project.write({f"{aside}/lib/part": "part\n", f"{aside}/bin/other": ""})
    (project.root / "link").symlink_to(program := aside / "bin/app")
    if exists:
        program.write_text('#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../lib/part"\n')
        program.chmod(0o755)
    before, probe = snapshot(aside), prober(project)
    for _ in range(2):
        script = "test ! -e link || ./link; echo probe >link; cat link"
        assert probe(script, clean=True).split() == ["part"] * exists + ["probe"]
    assert snapshot(aside) == before


@only("overlay")
def test_a_write_that_is_thrown_away_is_told_once_with_the_link_that_keeps_it(project, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    command = shell(f"mkdir -p ~/.cache ~/.m2; touch ~/.cache/a ~/.m2/a ../logs/a; {CHECK}")
    stderr = project.diffbisect(*command).stderr
    assert (stderr.count("thrown away"), os.listdir(logs)) == (1, [])
    assert f"add --link {logs}\n" in stderr
    assert "thrown away" not in project.diffbisect("--link", logs, *command).stderr
    assert os.listdir(logs) == ["a"]


def test_a_neighbour_can_be_shared(project, prober, tmp_path):
    (tmp_path / "logs").mkdir()
    prober(project, link=("../logs",))("touch ../logs/a")
    assert os.listdir(tmp_path / "logs") == ["a"]


def test_a_socket_in_home_works(project, prober, monkeypatch):
    with socket.socket(socket.AF_UNIX) as server:
        if len(bytes(path := Path.home() / "s")) > 100:
            pytest.skip("the path is too long for a socket")
        server.bind(str(path))
        server.listen()
        client = f"import socket; socket.socket(socket.AF_UNIX).connect('{path}')"
        prober(project)(f'{sys.executable} -Sc "{client}"')


def test_a_file_that_the_user_saves_during_a_probe_does_not_decide_it(project, prober, aside):
    os.mkfifo(aside / "ask")
    editor = f"(read x <{aside}/ask; touch draft; echo >{aside}/ask) >/dev/null 2>&1 &"
    sh(project, editor)
    wait = f"if mkdir {aside}/once; then echo >{aside}/ask; read x <{aside}/ask; fi"
    prober(project)(f"{wait}; test ! -e draft")
