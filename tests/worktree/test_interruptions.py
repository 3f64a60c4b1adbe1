"""Kills, full disks, other runs and edits."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from notes import NO_BUG, edit_notes, notes, shell
from support import Repo, needs
from worktree.kit import (
    CHECK,
    OR_ABORT,
    PROJECT,
    is_alive,
    journal,
    only,
    sh,
    stall,
    stalled,
    start,
    temporary_files,
)


@pytest.fixture
def project(repo):
    repo.write({".gitignore": ".env\n", ".env": "first\n"})
    edit_notes(repo, {3: "BUG"})
    return repo


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGKILL])
def test_resume_repeats_only_the_probe_in_flight(project, aside, number):
    before = project.state()
    command = shell(f"{stall(aside, 5)}; {CHECK}")
    with start(project, *command) as process:
        probe = stalled(process, aside)
        assert len(journal(project)) == 4
        process.send_signal(number)
        process.stdout.read()
    resumed = project.search("--resume", *command)
    assert len((aside / "runs").read_text()) == resumed["probes"]["run"] + 1
    assert resumed["log"] == project.search(*command)["log"]
    assert not is_alive(probe)
    assert (project.state(), temporary_files()) == (before, [])


def test_reset_clears_what_a_kill_left_and_nothing_else(project, aside):
    project.git("worktree", "add", "-q", "--detach", str(aside / "mounted"))
    (aside / "mounted").rename(aside / "unmounted")
    Path(os.environ["TMPDIR"], "diffbisect-0123456789").mkdir()
    before = project.state(), temporary_files()
    with start(project, *shell(f"{stall(aside, 2)}; {CHECK}")) as process:
        probe = stalled(process, aside)
        process.kill()
    assert temporary_files() != before[1]
    assert project.diffbisect("reset").returncode == 0
    assert not is_alive(probe)
    assert (project.state(), temporary_files()) == before


@only("copy")
@pytest.mark.parametrize(("version", "is_cleared"), [(1, True), (99, False)])
def test_a_stored_lease_is_honoured_unless_a_later_release_wrote_it(project, version, is_cleared):
    """The first release also had git record each worktree in the user's repository."""
    stored = (Path(__file__).parent / "lease-version-1.json").read_text()
    folder = Path(os.environ["TMPDIR"], Path(json.loads(stored)["folder"]).name)
    stored = stored.replace('"/tmp/', f'"{folder.parent}/').replace(": 1,", f": {version},")
    project.git("worktree", "add", "-q", "--detach", str(folder / "1/tree/repo"))
    project.write({f".git/diffbisect/leases/{folder.name}": stored})
    assert project.diffbisect("reset").returncode == 0
    assert folder.exists() == (str(folder) in project.git("worktree", "list")) != is_cleared


@only("copy")
@pytest.mark.parametrize("content", [b"{}", b"[1]", b'{"version": 1, "folder": 2}', b"\xff{"])
def test_a_damaged_lease_is_named_and_removed(project, content):
    project.write({".git/diffbisect/leases/diffbisect-aa": content})
    done = project.diffbisect("reset")
    assert done.returncode == 0
    assert "leases/diffbisect-aa of an earlier run was damaged" in done.stderr
    assert not os.listdir(project.root / ".git/diffbisect/leases")


@pytest.mark.slow
@only("copy")
@pytest.mark.parametrize("step", ["clean", "smudge"])
def test_a_kill_while_git_is_at_work_leaves_nothing_after_the_next_run(project, tmp_path, step):
    project.write({".git/info/attributes": "notes.txt filter=slow\n"})
    project.git("config", f"filter.slow.{step}", f"{stall(tmp_path, 1)}; cat")
    with start(project, "--", *NO_BUG) as process:
        stalled(process, tmp_path)
        process.kill()
    try:
        assert project.search("--resume", "--", *NO_BUG)["culprits"] == ["H3"]
        assert temporary_files() == []
        assert step == "clean" or not is_alive(int((tmp_path / "pid").read_text()))
    finally:
        (tmp_path / "go").touch()


@pytest.mark.slow
def test_two_runs_do_not_disturb_each_other(project, aside):
    before = project.state()
    with start(project, *shell(f"{stall(aside, 3)}; {CHECK}")) as first:
        stalled(first, aside)
        others = [start(project, *shell(f"! grep -q 'new {n}' notes.txt")) for n in (1, 7)]
        found = [json.loads(other.communicate()[0])["culprits"] for other in others]
        (aside / "go").touch()
        assert [json.load(first.stdout)["culprits"], *found] == [["H3"], ["H1"], ["H7"]]
    assert (project.state(), temporary_files()) == (before, [])


@pytest.mark.slow
def test_edits_during_a_run_change_nothing_in_it(project, aside, isolation):
    command = shell(f"{stall(aside, 1)}; grep -q first .env {OR_ABORT}; {CHECK}")
    expected = project.search("--", *NO_BUG)
    with start(project, "--fresh", *command) as process:
        stalled(process, aside)
        project.commit({"notes.txt": notes({6: "BUG"}), "more": ""})
        if isolation == "copy":  # an overlay shows the ignored files as they are
            project.write({".env": "second\n"})
        project.git("gc", "-q", "--prune=now")
        (aside / "go").touch()
        result = json.load(process.stdout)
    for key in ("culprits", "regions", "log"):
        assert result[key] == expected[key]
    assert not list(project.root.glob(".git/objects/pack/*.keep"))


@pytest.mark.slow
@only("auto")
@needs("unshare")
@pytest.mark.parametrize("holds", ["worktrees", "journal"])
def test_a_full_disk_stops_the_run_and_resume_goes_on(project, aside, holds):
    disk = Path(os.environ["TMPDIR"]) if holds == "worktrees" else project.root / ".git/diffbisect"
    disk.mkdir(exist_ok=True)
    mount = f"mount -t tmpfs -o size=2m none {disk}"
    if subprocess.run(["unshare", "-rm", *mount.split()], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk in a namespace of its own")
    fill = f"echo >>{aside}/runs; [ $(wc -l <{aside}/runs) = 4 ] && cat /dev/zero >{disk}/x"
    (aside / "test.sh").write_text(f"{fill}; seq 9000 | tee scratch || exit 1; {CHECK}")
    run = f"git diffbisect --json --resume -- sh {aside}/test.sh"
    script = f"{mount}; ! {run} >{aside}/full.json; rm {disk}/x; {run}; ls $TMPDIR"
    resumed = json.loads(sh(project, f"unshare -rm sh -ec '{script}'"))
    assert "--resume" in json.loads((aside / "full.json").read_text())["error"]["message"]
    assert len((aside / "runs").read_text()) == resumed["probes"]["run"] + 1
    assert resumed["log"] == project.search("--", "sh", aside / "test.sh")["log"]


@only("copy")
def test_a_temporary_folder_inside_the_project_is_refused(project):
    (project.root / "tmp").mkdir()
    inside = {"TMPDIR": str(project.root / "tmp")}
    assert project.search("--", *NO_BUG, env=inside, exits=2)["error"]["code"] == "temporary-folder"


@pytest.mark.slow
@only("auto")
def test_kills_at_random_moments():
    assert "6 of 6" in sh(Repo(PROJECT), f"{sys.executable} -m benchmarks.killing --kills 6")
