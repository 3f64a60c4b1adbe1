"""No process outlives its probe, and none can stall the search."""

import json
import os
import sys
from pathlib import Path

import pytest
from notes import edit_notes, shell
from support import needs
from worktree.kit import CHECK, OR_ABORT, is_alive, journal, only, outputs, start, temporary_files

pytestmark = pytest.mark.slow

MIB = 2**20


@pytest.fixture
def project(repo):
    edit_notes(repo, {1: "BUG"}, count=2)
    return repo


def test_each_probe_has_its_own_group_and_an_empty_temporary_folder(project):
    leads = "import os; assert os.getpgrp() == os.getppid()"
    alone = f'{sys.executable} -Sc "{leads}" && test -z "$(ls -A $TMPDIR)" {OR_ABORT}'
    assert project.search(*shell(f"{alone}; mktemp; {CHECK}"))["culprits"] == ["H1"]
    assert temporary_files() == []


def test_a_long_temporary_folder_leaves_room_for_a_socket(project, tmp_path):
    if tmp_path.stat().st_dev != os.stat("/tmp").st_dev:
        pytest.skip("/tmp is on another disk")
    (long := Path(os.environ["TMPDIR"], "x" * 40)).mkdir()
    test = f"cd $TMPDIR; pwd -P | grep -qvx '.\\{{49,\\}}' {OR_ABORT}; cd -; {CHECK}"
    done = project.diffbisect(*shell(test), env={"TMPDIR": str(long)})
    assert done.returncode == 0, done.stderr


@needs("setsid")
@pytest.mark.parametrize("launcher", ["", "env -i", "setsid"])
def test_children_that_ignore_sigterm_are_gone_before_the_next_probe(project, aside, launcher):
    pids, lock = aside / "pids", aside / "lock"
    child = f"trap '' TERM; exec 9>{lock}; flock 9; echo $$ >>{pids}; echo up; exec sleep 600"
    (aside / "child.sh").write_text(child)
    spawn = f"({launcher} sh {aside}/child.sh 2>&1 &) | read up"
    result = project.search(*shell(f"flock -n {lock} true {OR_ABORT}; {spawn}; {CHECK}"))
    children = list(map(int, pids.read_text().split()))
    assert len(children) == result["probes"]["run"]
    assert not any(map(is_alive, children))


def test_a_child_that_holds_the_output_open_does_not_stall_the_probe(project):
    assert project.search(*shell(f"sleep 600 & {CHECK}"))["culprits"] == ["H1"]


def test_a_hang_that_ignores_sigterm_is_the_failure(project, aside):
    hang = f"echo $$ >>{aside}/pids; trap '' TERM; exec sleep 600"
    result = project.search("--timeout", 1, "--confirm", 0, *shell(f"{CHECK} || {{ {hang}; }}"))
    assert result["culprits"] == ["H1"]
    assert not any(is_alive(int(pid)) for pid in (aside / "pids").read_text().split())


@only("copy")
def test_a_gigabyte_of_output_fills_neither_memory_nor_disk(project, aside):
    flood = f"test -e {aside}/done || head -c {1024 * MIB} /dev/zero; touch {aside}/done"
    process = start(project, *shell(f"echo first; {flood}; echo last; {CHECK}"))
    with process.stdin, process.stdout:
        result = json.load(process.stdout)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert result["culprits"] == ["H1"]
    assert usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) < 500 * MIB
    kept = max(outputs(project, result), key=len)
    assert (kept[:6], kept[-5:], len(kept) // MIB) == (b"first\n", b"last\n", 8)
    assert b"[output left out]" in kept


def test_stdin_is_closed_though_the_users_is_open(project):
    with start(project, *shell(f"cat; cat /dev/tty; {CHECK}")) as process:
        assert json.load(process.stdout)["culprits"] == ["H1"]


def test_the_output_of_each_probe_is_kept(project):
    result = project.search(*shell(f"echo out; echo $PWD/err >&2; {CHECK}"))
    assert outputs(project, result) == [b"out\nerr\n"] * result["probes"]["run"]
    assert len(journal(project)) == result["probes"]["run"]


def test_a_script_with_no_interpreter_line_runs(project):
    project.write({"repro": f"{CHECK}\n"})
    (project.root / "repro").chmod(0o755)
    assert project.search("--", "./repro")["culprits"] == ["H1"]
    assert project.search("--", project.root / "repro")["culprits"] == ["H1"]


def test_the_command_ends_as_it_would_by_itself(project, prober):
    probe = prober(project)
    endings = [probe.run(script) for script in ("exit 139", "kill -SEGV $$")]
    assert [(run.ending, run.code) for run in endings] == [("exited", 139), ("signalled", 11)]


def test_a_command_that_falls_silent_times_out(project, prober):
    run = prober(project).run("for n in 1 2 3; do echo $n; sleep 0.2; done; sleep 600", silence=0.5)
    assert (run.ending, run.output) == ("timed-out", "1\n2\n3\n")


def test_a_variable_that_no_shell_could_name_reaches_the_command(project):
    check = "import os; assert os.environ['a-b.c'] == '1' and 'BUG' not in open('notes.txt').read()"
    result = project.search("--", sys.executable, "-Sc", check, env={"a-b.c": "1"})
    assert result["culprits"] == ["H1"]
