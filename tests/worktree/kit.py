"""What the tests of probes share."""

import json
import os
import subprocess
import time
from pathlib import Path

import psutil

PROJECT = Path(__file__).parents[2]
CHECK = "! grep -q BUG notes.txt"
# Ends the search if it does not hold, where a plain failure might pass for the bug.
OR_ABORT = "|| exit 200"


def sh(repo, script, env=None):
    done = subprocess.run(
        ["sh", "-ec", script], cwd=repo.root, env=os.environ | (env or {}), capture_output=True
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def culprit_lines(repo, result):
    """The first line of each culprit, as it is in the working tree."""
    regions = {region["id"]: region for region in result["regions"]}
    return [
        (repo.root / region["path"]).read_text().splitlines()[region["newStart"] - 1].strip()
        for region in map(regions.get, result["culprits"])
    ]


def outputs(repo, result):
    return [path.read_bytes() for path in (repo.root / result["outputFolder"]).iterdir()]


def journal(repo):
    """The runs of the latest search."""
    latest = max(repo.root.glob(".git/diffbisect/runs/*/journal.jsonl"))
    return [json.loads(line) for line in latest.read_text().splitlines()[1:]]


def start(repo, *args):
    return subprocess.Popen(
        ["git-diffbisect", "run", "--json", *args],
        cwd=repo.root,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def stall(folder, at):
    """Shell that counts its runs in `folder`, and in run number `at` waits to be let go."""
    return (
        f"echo >>{folder}/runs; if [ $(wc -l <{folder}/runs) = {at} ]; then "
        f"echo $$ >{folder}/pid; until [ -e {folder}/go ]; do sleep 0.05; done; fi"
    )


def stalled(process, folder):
    """Wait for `stall`, and return the id of its shell."""
    pid = folder / "pid"
    while not (pid.exists() and pid.read_text()):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.02)
    return int(pid.read_text())


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def temporary_files():
    return os.listdir(os.environ["TMPDIR"])
