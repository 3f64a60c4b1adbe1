"""`git diffbisect run` from end to end, through real git."""

import json
import os
import shutil
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest
from notes import NO_BUG, edit_notes, notes, shell
from support import culprit_paths

pytestmark = pytest.mark.slow


def test_finds_the_hunk_and_leaves_everything_as_it_was(repo):
    edit_notes(repo, {6: "BUG"})
    repo.write({"staged": "1\n", "untracked": "1\n"})
    repo.git("add", "staged")
    before = repo.state()
    result = repo.search("--", *NO_BUG)
    assert (result["status"], result["culprits"], result["cluster"]) == ("complete", ["H6"], [])
    assert [(c["witness"], c["witnessMinimal"]) for c in result["causes"]] == [(["H6"], True)]
    assert repo.state() == before
    assert os.listdir(os.environ["TMPDIR"]) == []


def test_run_is_the_default_but_then_needs_the_dashes(repo):
    edit_notes(repo, {6: "BUG"})
    assert "notes.txt:11" in repo.diffbisect("--", *NO_BUG).stdout
    assert "notes.txt:11" in repo.diffbisect("run", *NO_BUG).stdout
    for typo in (["touch", "ran"], ["--fast", "touch", "ran"], ["--fast", "touch", "--", "ran"]):
        assert repo.diffbisect(*typo).returncode == 2
    assert not (repo.root / ".git" / "diffbisect" / "ran").exists()
    assert len(list((repo.root / ".git" / "diffbisect" / "runs").iterdir())) == 2


def test_a_range_names_the_commit_that_wrote_the_culprit(repo):
    repo.commit({"notes.txt": notes()})
    repo.git("switch", "-qc", "feature")
    repo.commit({"notes.txt": notes({2: "new"})})
    guilty = repo.commit({"notes.txt": notes({2: "new", 5: "BUG"})})
    repo.commit({"notes.txt": notes({2: "new", 5: "BUG", 7: "new"})})
    repo.git("switch", "-q", "main")
    result = repo.search("--target", "main..feature", "--", *NO_BUG)
    assert result["culprits"] == ["H2"]
    assert result["regions"][1]["commits"] == [guilty]


def test_looks_inside_the_commit_that_git_bisect_found(repo):
    good = repo.commit({"notes.txt": notes()})
    repo.commit({"notes.txt": notes({2: "new", 5: "BUG"})})
    repo.commit({"notes.txt": notes({2: "new", 5: "BUG", 7: "new"})})
    repo.git("bisect", "start", "HEAD", good)
    repo.git("bisect", "run", *NO_BUG)
    before = repo.state(), repo.git("bisect", "log")
    assert repo.search("--target", "refs/bisect/bad^!", "--", *NO_BUG)["culprits"] == ["H2"]
    assert (repo.state(), repo.git("bisect", "log")) == before


def test_the_command_starts_in_the_users_folder_free_of_a_hooks_variables(repo):
    repo.commit({"sub/notes.txt": notes()})
    repo.write({"sub/notes.txt": notes({3: "BUG"}, "new")})
    hook = {"GIT_DIR": str(repo.root / ".git"), "GIT_WORK_TREE": str(repo.root)}
    test = 'test -z "$GIT_DIR" && test -f notes.txt && ! grep -q BUG notes.txt'
    assert repo.search(*shell(test), cwd="sub", env=hook)["culprits"] == ["H3"]


@pytest.mark.parametrize(
    "test", ["! grep -q BUG notes.txt", "! (grep -q BUG notes.txt && grep -q X notes.txt)"]
)
def test_jobs_change_nothing(repo, test):
    edit_notes(repo, {6: "BUG", 19: "X"}, count=24)
    serial, parallel = (repo.search("--jobs", jobs, *shell(test)) for jobs in (1, 4))
    assert (serial["probes"].pop("speculative"), parallel["probes"].pop("speculative") > 0) == (
        0,
        True,
    )
    for key in ("culprits", "causes", "alternatives", "log"):
        assert serial[key] == parallel[key]
    assert serial["probes"]["run"] == parallel["probes"]["run"]


def test_a_spent_budget_exits_3_and_resume_goes_on(repo, aside):
    edit_notes(repo, {3: "BUG"})
    command = shell(f"echo >>{aside}/runs; ! grep -q BUG notes.txt")
    partial = repo.search("--max-probes", 4, *command, exits=3)
    assert (partial["status"], partial["culprits"]) == ("residue", [])
    assert partial["cluster"] == ["H1", "H2", "H3", "H4"]
    resumed = repo.search("--resume", *command)
    assert len((aside / "runs").read_text()) == resumed["probes"]["run"]
    assert resumed["log"] == repo.search(*command)["log"]


def test_resume_refuses_another_search(repo):
    edit_notes(repo, {3: "BUG"})
    repo.search("--max-probes", 4, "--", *NO_BUG, exits=3)
    error = repo.search("--resume", "--exit-code", 1, "--", *NO_BUG, exits=2)["error"]
    assert "--exit-code" in error["message"]
    repo.write({"more": "1\n"})
    assert "failing tree" in repo.search("--resume", "--", *NO_BUG, exits=2)["error"]["message"]


def test_resume_survives_a_torn_line_and_refuses_a_newer_journal(repo):
    edit_notes(repo, {3: "BUG"})
    repo.search("--max-probes", 5, "--", *NO_BUG, exits=3)
    (journal,) = repo.root.glob(".git/diffbisect/runs/*/journal.jsonl")
    journal.write_bytes(journal.read_bytes()[:-9])
    assert repo.search("--resume", "--", *NO_BUG)["culprits"] == ["H3"]
    assert all(json.loads(line) for line in journal.read_text().splitlines())
    journal.write_text(journal.read_text().replace('"version":2', '"version":3'))
    assert repo.search("--resume", "--", *NO_BUG, exits=2)["error"]["code"] == "newer-format"


def test_max_duration_ends_the_probe_in_flight(repo):
    edit_notes(repo, {3: "BUG"})
    assert repo.search("--max-duration", "1s", "--", "sleep", 600, exits=3)["status"] == "residue"


def test_a_candidate_that_loops_is_unresolved(repo):
    edit_notes(repo, {1: "A", 8: "B", 6: "BUG"})
    loops = "if grep -q '^B 8' notes.txt && ! grep -q '^A' notes.txt; then sleep 600; fi"
    result = repo.search("--timeout", 1, *shell(f"{loops}; ! grep -q BUG notes.txt"))
    assert result["culprits"] == ["H6"]
    assert "UNRESOLVED" in [entry["verdict"] for entry in result["log"]]


def test_a_hang_can_be_the_failure(repo):
    edit_notes(repo, {1: "BUG"}, count=2)
    hangs = shell("if grep -q BUG notes.txt; then sleep 600; fi")
    assert repo.search("--timeout", 1, *hangs)["culprits"] == ["H1"]


@pytest.mark.parametrize(
    ("ending", "options", "exits"),
    [
        ("exit 1", [], 0),
        ("exit 124", [], 0),
        ("exit 127", [], 0),
        ("exit 125", [], 2),
        ("exit 128", [], 1),
        ("kill -SEGV $$", [], 1),
        ("kill -SEGV $$", ["--crash"], 0),
        ("exit 139", ["--crash"], 0),
        ("exit 1", ["--crash"], 2),
        ("exit 7", ["--exit-code", 7], 0),
        ("exit 1", ["--exit-code", 7], 2),
        ("echo oops; exit 1", ["--match", "^oo"], 0),
        ("echo fine; exit 1", ["--match", "^oo"], 2),
    ],
)
def test_exit_codes(repo, ending, options, exits):
    edit_notes(repo, {1: "BUG"}, count=2)
    result = repo.search(
        *options, *shell(f"if grep -q BUG notes.txt; then {ending}; fi"), exits=exits
    )
    assert result["status"] == ("error" if exits else "complete")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_prints_the_best_so_far_and_cleans_up(repo, aside, number):
    edit_notes(repo, {3: "BUG"})
    before, runs, pid = repo.state(), aside / "runs", aside / "pid"
    stalls = f"echo >>{runs}; if [ $(wc -l <{runs}) = 5 ]; then echo $$ >{pid}; exec sleep 600; fi"
    command = ["git-diffbisect", "--json", *shell(f"{stalls}; ! grep -q BUG notes.txt")]
    heed = partial(signal.signal, number, signal.SIG_DFL)  # a background job inherits it ignored
    with subprocess.Popen(
        command, cwd=repo.root, stdout=subprocess.PIPE, preexec_fn=heed
    ) as process:
        while process.poll() is None and not (pid.exists() and pid.read_text()):
            time.sleep(0.05)
        process.send_signal(number)
        result = json.load(process.stdout)
    assert (process.returncode, result["cluster"]) == (130, ["H1", "H2", "H3", "H4"])
    assert repo.state() == before
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)


def test_configuration_gives_defaults_that_options_replace(repo):
    edit_notes(repo, {3: "BUG"})
    repo.git("config", "diffbisect.command", "! grep -q BUG notes.txt")
    repo.git("config", "diffbisect.maxProbes", "4")
    assert repo.search(exits=3)["probes"]["run"] == 4
    assert repo.search("--max-probes", 50)["culprits"] == ["H3"]
    repo.git("config", "diffbisect.timeout", "soon")
    assert "diffbisect.timeout" in repo.search(exits=2)["error"]["message"]


def test_a_new_script_and_changed_tests_stay_applied(repo):
    edit_notes(repo, {3: "BUG"})
    repo.write({"repro.sh": "sh tests/check.sh\n", "tests/check.sh": "! grep -q BUG notes.txt\n"})
    result = repo.search(*shell("sh repro.sh"))
    assert (result["culprits"], result["kept"]) == (["H3"], ["H9", "H10"])
    assert repo.search("--no-keep", *shell("sh repro.sh"), exits=2)["status"] == "error"
    named = repo.search("--no-keep", "--keep", "*.sh", *shell("sh repro.sh"))
    assert (named["culprits"], named["kept"]) == (["H3"], ["H9", "H10"])


def test_a_revert_of_nothing_but_test_code_is_called_so(repo):
    repo.commit({"tests/check.sh": "true\n"})
    edit_notes(repo, {})
    repo.write({"tests/check.sh": "false\n"})
    assert culprit_paths(repo.search("--", "sh", "tests/check.sh")) == ["tests/check.sh"]
    assert "Only test code is reverted" in repo.diffbisect("show").stdout


def test_flaky(repo, aside):
    edit_notes(repo, {3: "BUG"})
    runs = aside / "runs"
    every_other = f"grep -q BUG notes.txt || exit 0; echo >>{runs}; exit $(($(wc -l <{runs}) % 2))"
    assert "--flaky" in repo.search(*shell(every_other), exits=2)["error"]["message"]
    result = repo.search("--flaky", *shell(every_other))
    assert result["culprits"] == ["H3"]
    assert result["confidence"] >= 0.99


def test_demo(repo):
    done = repo.diffbisect("demo")
    assert done.returncode == 0, done.stderr
    assert "subtotal > FREE_FROM" in done.stdout


def test_progress_marks_a_failure_that_it_cuts_short(repo):
    edit_notes(repo, {3: "BUG"})
    message = "Error: " + "much too long " * 8
    done = repo.diffbisect(*shell(f"grep -q BUG notes.txt || exit 0; echo {message}; exit 1"))
    assert f"{message[:69]}…\n" in done.stderr


def test_a_witness_that_is_the_whole_diff_is_not_listed(repo):
    edit_notes(repo, {1: "BUG"})
    only_whole = "grep -q BUG notes.txt || exit 0; grep -q old notes.txt && exit 125; exit 1"
    report = repo.diffbisect(*shell(only_whole)).stdout
    assert "Less than the whole diff may be enough to make base fail" in report


def test_a_version_1_journal_resumes_with_all_its_verdicts(repo):
    """The first release wrote this file. Never write it anew."""
    edit_notes(repo, {3: "BUG"}, count=24)
    folder = repo.root / ".git/diffbisect/runs/1-1"
    (folder / "output").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("journal-v1.jsonl"), folder / "journal.jsonl")
    result = repo.search("--resume", "--", *NO_BUG)
    assert (result["culprits"], result["probes"]["resumed"]) == (["H3"], 6)
    again = repo.search("--resume", "--", *NO_BUG)["probes"]
    assert again["resumed"] == again["run"]


@pytest.mark.parametrize("line", ["{}", '{"hunks":3}', "[1]", '{"off":"H1"}', "text"])
def test_a_damaged_journal_is_named(repo, line):
    edit_notes(repo, {3: "BUG"})
    repo.search("--max-probes", 4, "--", *NO_BUG, exits=3)
    (journal,) = repo.root.glob(".git/diffbisect/runs/*/journal.jsonl")
    journal.write_text(f"{journal.read_text()}{line}\n")
    assert repo.search("--resume", "--", *NO_BUG, exits=2)["error"]["code"] == "damaged-journal"
