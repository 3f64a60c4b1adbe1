"""Budgets, interrupts, --resume and --jobs."""

import shutil
import signal
import time

import pytest
from reduce.harness import DIVISION, needing, numbered

pytestmark = pytest.mark.slow

NEEDED = ["file007.txt", "file031.txt"]


def counting(project, before=""):
    """`before` may read $n, the number of this run."""
    runs = project.home / "runs"
    project.write(numbered(40))
    return "--command", f"echo >>{runs}; n=$(wc -l <{runs}); {before or ':'}; {needing(*NEEDED)}"


def runs_made(project):
    return len((project.home / "runs").read_text())


def await_stall(project, process):
    while not (project.home / "stalled").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)


def stall_at(project, number):
    return f"if [ $n = {number} ]; then touch {project.home}/stalled; sleep 600; fi"


def assert_best_so_far(project, stderr, stop):
    assert "only the best tree so far" in stderr
    assert (project.report["status"], project.report["stop"]) == ("stopped", stop)
    assert set(NEEDED) < set(project.left) < set(numbered(40))
    project.cli("report", "validate", project.report_path, "--payload", project.payload)


def test_a_spent_budget_exports_the_best_tree_and_resume_repeats_no_probe(project):
    command = counting(project)
    done = project.reduce("--max-probes", "8", *command, exits=3)
    assert_best_so_far(project, done.stderr, "max-probes")
    assert runs_made(project) == 8 + 1  # the fresh copy is never skipped
    project.reduce("--resume", *command)
    assert sorted(project.left) == NEEDED
    assert runs_made(project) == project.report["probes"] + 1


def test_the_clock_is_a_budget_too(project):
    command = counting(project, stall_at(project, 8))
    done = project.reduce("--max-duration", "8", "--timeout", "600", *command, exits=3)
    assert_best_so_far(project, done.stderr, "max-duration")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_exports_the_best_tree_and_can_be_resumed(project, number):
    command = counting(project, stall_at(project, 8))
    process = project.start(*command)
    await_stall(project, process)
    assert not project.payload.exists()
    process.send_signal(number)
    stdout, stderr = process.communicate()
    assert (process.returncode, stdout) == (130, f"{project.payload}\n")
    assert_best_so_far(project, stderr, "interrupt")
    project.reduce("--resume", *command)
    assert sorted(project.left) == NEEDED


def test_an_interrupt_of_the_fresh_copy_loses_nothing(project):
    process = project.start("--max-probes", "8", *counting(project, stall_at(project, 9)))
    await_stall(project, process)
    process.send_signal(signal.SIGINT)
    assert_best_so_far(project, process.communicate()[1], "interrupt")


def test_resume_keeps_a_payload_that_was_edited(project):
    command = counting(project)
    project.reduce("--max-probes", "8", *command, exits=3)
    (project.payload / "notes").write_text("mine")
    assert "exists" in project.reduce("--resume", *command, exits=2).stderr
    assert project.left["notes"] == "mine"


def test_resume_refuses_another_source(project):
    command = counting(project)
    project.reduce("--max-probes", "8", *command, exits=3)
    project.write({"file000.txt": "changed"})
    assert "source files" in project.reduce("--resume", *command, exits=2).stderr


def test_jobs_give_the_same_payload_and_report(project):
    project.write(DIVISION | numbered(30))
    command = "--command", f"{needing('file011.txt')} || python check.py"
    project.reduce(*command)
    serial = project.left, project.report
    for folder in (project.payload, project.report_path.parent):
        shutil.rmtree(folder)
    project.reduce("--jobs", "3", *command)
    assert (project.left, project.report) == serial
