"""The GitHub Action's own step, in a shallow clone and with the variables that a runner sets."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import Repo

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
FILE = "a, b: 100%.txt"
CHECK = (
    'echo probe >> "$GITHUB_STEP_SUMMARY"\necho "::error::from the test"\n'
    "if grep -q BUG *.txt; then echo 'FAIL: 5% off'; exit 1; fi"
)
PULL_REQUEST = {"pull_request": {"base": {"ref": "main"}}}


def push(branch, before):
    repository = {"default_branch": "main"}
    return {"ref": f"refs/heads/{branch}", "before": before, "repository": repository}


@pytest.fixture
def fork(repo):
    """The commit from which `topic` forked. More than the first fetch's depth lies between."""
    fork = repo.commit({FILE: "one\ntwo\n", "other": "1\n"})
    repo.git("switch", "-qc", "topic")
    repo.commit({FILE: "one\nBUG\nmore\n"})
    for number in range(55):
        repo.git("commit", "-q", "--allow-empty", "-m", str(number))
    repo.commit({"other": "2\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"later": "1\n"})
    return fork


@pytest.fixture
def job(repo, tmp_path):
    def run(ref, event, owner=None, **inputs):
        checkout = Repo.create(tmp_path / "work")
        checkout.git("remote", "add", "origin", repo.root.as_uri())
        checkout.git("fetch", "-q", "--depth=1", "origin", ref)
        checkout.git("checkout", "-q", "--detach", "FETCH_HEAD")
        checkout.write({"report-of-the-failed-run": "x"})
        if owner:
            subprocess.run(["chown", "-R", owner, checkout.root], check=True)
        (tmp_path / "diffbisect-tool").symlink_to(sys.prefix)  # in place of the step that installs
        (tmp_path / "event").write_text(json.dumps(event))
        step = next(step for step in ACTION["runs"]["steps"] if step.get("id") == "search")
        given = {name: spec.get("default") for name, spec in ACTION["inputs"].items()} | inputs
        env = {
            **{n: given[re.search(r"inputs\.(\S+)", text)[1]] for n, text in step["env"].items()},
            "RUNNER_TEMP": tmp_path,
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_EVENT_PATH": tmp_path / "event",
            "GITHUB_STEP_SUMMARY": tmp_path / "summary",
            "GITHUB_OUTPUT": tmp_path / "output",
        }
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        log = subprocess.check_output(shell, cwd=checkout.root, env=os.environ | env, text=True)
        heeded = re.sub(r"(?s)::stop-commands::(\w+)\n.*\n::\1::\n", "", log)
        outputs = dict(line.split("=", 1) for line in (tmp_path / "output").read_text().split())
        assert outputs.keys() == ACTION["outputs"].keys()
        (tmp_path / "log").write_text(log)
        return checkout, heeded.splitlines(), (tmp_path / "summary").read_text(), outputs

    return run


def base_of(outputs):
    return json.loads(Path(outputs["folder"], "result.json").read_text())["base"]["commit"]


def test_pull_request_gets_a_summary_an_annotation_and_a_patch(repo, fork, job):
    tip = repo.git("rev-parse", "main")
    repo.git("switch", "-q", "--detach")
    repo.git("merge", "-q", "topic")
    repo.git("update-ref", "refs/pull/1/merge", "HEAD")
    checkout, commands, summary, outputs = job("refs/pull/1/merge", PULL_REQUEST, command=CHECK)
    assert commands == [
        "::error file=a%2C b%3A 100%25.txt,line=2,endLine=3,title=Culprit H1::FAIL: 5%25 off"
    ]
    assert summary.startswith("### Found 1 culprit among 2 hunks") and "\nprobe\n" not in summary
    assert (outputs["status"], base_of(outputs)) == ("complete", tip)
    checkout.git("apply", Path(outputs["folder"], "revert.patch"))
    assert (checkout.root / FILE).read_text() == "one\ntwo\n"


@pytest.mark.parametrize(
    ("report", "status"), [("report-of-the-failed-run", "error"), ("gone", "complete")]
)
def test_a_report_is_read_if_the_job_got_as_far_as_writing_one(fork, job, report, status):
    _, _, summary, outputs = job("topic", PULL_REQUEST, command=CHECK, failed=report)
    assert (outputs["status"], "JUnit XML" in summary) == (status, status == "error")


def test_pushed_branch_is_deepened_to_its_merge_base(fork, job):
    *_, outputs = job("topic", push("topic", "0" * 40), command=CHECK)
    assert base_of(outputs) == fork


def test_push_to_the_default_branch_starts_before_the_push(repo, fork, job):
    before = repo.git("rev-parse", "main")
    repo.git("merge", "-q", "topic")
    *_, outputs = job("main", push("main", before), command=CHECK)
    assert base_of(outputs) == before


@pytest.mark.parametrize(
    "inputs", [{"command": "echo ::error::no; false"}, {"command": CHECK, "base": "missing"}]
)
def test_search_that_cannot_be_made_is_only_a_warning(fork, job, inputs):
    _, commands, summary, outputs = job("topic", PULL_REQUEST, **inputs)
    assert [line.split(" ")[0] for line in commands] == ["::warning"]
    assert "could not search" in summary and outputs["status"] == "error"


@pytest.mark.skipif(os.geteuid(), reason="needs root")
def test_a_containers_workspace_is_another_users(fork, job):
    *_, outputs = job("topic", PULL_REQUEST, owner="1001", command=CHECK)
    assert outputs["status"] == "complete"


@pytest.mark.parametrize("end", ["! grep -q https lock", "false"])
def test_nothing_that_is_published_holds_a_secret(repo, job, tmp_path, monkeypatch, end):
    repo.commit({"lock": "old\n"})
    repo.git("switch", "-qc", "topic")
    repo.commit({"lock": "https://ci:MADEUP-1@example.invalid/a\n"})
    monkeypatch.setenv("API_KEY", "MADEUP-2")
    command = f'TOKEN=MADEUP-3; echo "error: $TOKEN $API_KEY $(cat lock)"; {end}'
    _, commands, summary, outputs = job("topic", PULL_REQUEST, command=command)
    files = [tmp_path / "log", *Path(outputs["folder"]).iterdir()]
    assert "***" in summary and not [path for path in files if "MADEUP" in path.read_text()]
    assert ("would show a secret" in commands[0]) == (end != "false")


def test_a_python_that_misses_its_library_is_told_where_it_is(tmp_path):
    Repo(tmp_path).write({"bin/python": '#!/bin/sh\ncd "${LD_LIBRARY_PATH#*:}" && pwd\n'})
    (tmp_path / "lib").mkdir()
    (tmp_path / "bin/python").chmod(0o755)
    start = ["bash", ROOT / "action/python.sh", tmp_path / "bin/python"]
    env = os.environ | {"LD_LIBRARY_PATH": "/missing"}
    assert subprocess.check_output(start, env=env, text=True) == f"{tmp_path}/lib\n"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_accepts_the_documented_workflow_and_the_actions_steps(repo):
    """actionlint reads only an action's inputs and outputs, so its steps become a workflow."""
    documented = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text())[1]
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: spec["value"] for name, spec in ACTION["outputs"].items()}
    steps = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    as_workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": steps}}
    repo.write(
        {
            "local/action.yml": (ROOT / "action.yml").read_text(),
            ".github/workflows/a.yml": re.sub(r"OWNER/\S+", "./local", documented),
            ".github/workflows/b.yml": yaml.safe_dump(as_workflow),
        }
    )
    done = subprocess.run(["actionlint"], cwd=repo.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
