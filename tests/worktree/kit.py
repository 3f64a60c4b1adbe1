"""What the tests of probes share."""

import json
import os
import signal
import subprocess
import threading
import time
from functools import cache
from itertools import pairwise
from pathlib import Path

import psutil
import pytest

from git_diffbisect.diff import freeze
from git_diffbisect.files import File, Mode
from git_diffbisect.git import Repository
from git_diffbisect.git.status import GitStatus
from git_diffbisect.probe.host import HostBackend
from git_diffbisect.worktree.ignored import IgnoredFiles
from git_diffbisect.worktree.job import Job, Project, Recipe
from git_diffbisect.worktree.linux import SWITCH

PROJECT = Path(__file__).parents[2]
CHECK = "! grep -q BUG notes.txt"
# Ends the search if it does not hold, where a plain failure might pass for the bug.
OR_ABORT = "|| exit 200"
UNITTESTS = """\
import unittest

class Notes(unittest.TestCase):
    def test_bad(self):
        self.assertNotIn("BUG", open("notes.txt").read())

    def test_good(self):
        pass
"""


def only(isolation):
    """For a test of one isolation. With "auto", for one of what does not depend on it."""
    return pytest.mark.parametrize("isolation", [isolation], indirect=True)


@cache
def overlays_work():
    trial = subprocess.run("unshare --map-root-user --mount true", shell=True, capture_output=True)
    return not trial.returncode and not os.environ.get(SWITCH)


class Prober:
    """Runs one shell script after another in one worktree, with no search around it."""

    def __init__(self, repo, folder, isolation, script="", **options):
        """`script` is what the command seems to hold when the worktree is prepared."""
        self._script, self._output = folder / "probe.sh", folder / "probe.log"
        self._script.write_text(script)
        repository = Repository.discover(repo.root)
        sides = freeze(repository)
        status = GitStatus.uncommitted(repository, sides.full_commit, sides.hidden_edits)
        project = Project(repository, sides.full_commit, status=status)
        recipe = Recipe(("sh", "-e", str(self._script)), isolation=isolation, **options)
        self.backend = HostBackend(project, IgnoredFiles.of(repository, recipe), 1, print)

    def run(self, script, files=None, **options):
        """`files` says how the candidate differs from the working tree. None: it lacks that one."""
        self._script.write_text(script)
        overlay = {
            path: File(Mode.REGULAR, text.encode()) if isinstance(text, str) else text
            for path, text in (files or {}).items()
        }
        return self.backend.run(Job(overlay, self._output, **options), threading.Event())

    def __call__(self, script, files=None, **options):
        """The output of a script that must succeed."""
        run = self.run(script, files, **options)
        assert run.code == 0, run.output
        return run.output.strip()


def snapshot(folder):
    """Every byte, mode and link below a folder, but for our own state and for git's objects."""
    skipped = {(".git", "diffbisect"), (".git", "objects")}
    paths = (p for p in folder.rglob("*") if skipped.isdisjoint(pairwise(p.parts)))
    return {
        path: (
            path.lstat().st_mode,
            path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in paths
    }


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
    return [entry for entry in map(json.loads, latest.read_text().splitlines()) if "code" in entry]


def _heed_keyboard_signals():
    """A script's background job ignores them, and so would all that the tests start there."""
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


def start(repo, *args):
    return subprocess.Popen(
        ["git-diffbisect", "run", "--json", *args],
        cwd=repo.root,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=_heed_keyboard_signals,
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
