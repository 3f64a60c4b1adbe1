"""Whatever a command does, the user loses nothing and the right hunk is named."""

import json
import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from notes import edit_notes, shell
from support import Repo, needs
from worktree.kit import CHECK, OR_ABORT, snapshot

_NOBODY = 65534
_DAMAGE = (
    "git stash pop",
    "git stash clear",
    "git add -A; git commit -qm probe",
    "git checkout -qb probe; git branch -D main",
    "git reset -q --hard main",
    "git clean -ffdxq",
    "git tag -d v1; git tag v2",
    "git config core.hooksPath .husky",
    'echo "exit 1" >"$(git rev-parse --git-common-dir)/hooks/pre-commit"',
    "git reflog expire --expire=now --all; git gc -q --prune=now",
    "git worktree add -q --detach $TMPDIR/more",
    "rm -rf .git",
    "echo probe >tracked-link/file",
    "echo probe >ignored/link-in/file; rm ignored/link-in/other",
    "echo probe >ignored/link-out/file; touch ignored/link-out/new",
    "echo probe >ignored/link-to-file",
    "rm -rf ignored/data",
    "mv ignored moved",
    "chmod -R a-w ignored/data",
    "echo BUG >>notes.txt",
    "rm -rf ./*",
    "mkdir ignored/closed; chmod 0 ignored/closed",
    # These decide later probes, unless those are clean.
    "cat notes.txt >>ignored/database",
    "mkdir -p dist; cp -n notes.txt dist",
    "cat notes.txt >>ignored/link-out/database",
)
_OUTSIDE = (
    "echo probe >ignored/dangling",
    "echo probe >ignored/program",
    "git config --global user.name probe",
    "mkdir -p ../build; echo probe >../build/file; echo probe >../new",
)
# Copies do not keep a probe from these.
_OUTSIDE_UNDER_OVERLAYS = (
    "echo probe >>~/.rc; touch ~/new",
    "rm -rf ~/.tool ~/bin",
    "rm -rf ../../outside; touch ../../new",
)
_STATE = "ignored/database dist/notes.txt ignored/link-out/database"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_random_damage(tmp_path, monkeypatch, isolation, seed):
    check_random_damage(tmp_path, monkeypatch, isolation, seed, os.getuid())


@needs("setpriv")
def test_random_damage_by_an_ordinary_user(monkeypatch, isolation):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # pytest's own is closed to others
        check_random_damage(Path(name).resolve(), monkeypatch, isolation, 6, os.getuid() or _NOBODY)


def check_random_damage(folder, monkeypatch, isolation, seed, user):
    chance = random.Random(seed)
    culprit = chance.randint(1, 6)
    repo, home = Repo.create(folder / "work/projects/repo"), folder / "home"
    mine = ("ignored/data/file", "ignored/data/other", "../../outside/file", "../build/file")
    mine += tuple(f"{home}/{name}" for name in (".rc", ".tool/state", "bin/app"))
    repo.write(dict.fromkeys(mine, "mine\n") | {".gitignore": "ignored\ndist\n"})
    (home / "bin/app").chmod(0o755)
    for name in ("tmp", "elsewhere"):
        (folder / name).mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMPDIR", str(folder / "tmp"))
    links = {
        "tracked-link": repo.root / "ignored/data",
        "ignored/link-in": repo.root / "ignored/data",
        "ignored/link-out": "../../../outside",
        "ignored/link-to-file": folder / "work/outside/file",
        "ignored/dangling": folder / "elsewhere/new",
        "ignored/program": home / "bin/app",
    }
    for path, target in links.items():
        (repo.root / path).symlink_to(target)
    edit_notes(repo, {culprit: "BUG"}, count=6)
    repo.git("tag", "v1")
    repo.git("stash", "store", "-m", "precious", repo.git("stash", "create"))
    as_user = _handed_over(folder, user)
    before = snapshot(folder)
    outside = [*_OUTSIDE, *_OUTSIDE_UNDER_OVERLAYS * (isolation == "overlay")]
    chance.shuffle(outside)
    damage = "; ".join([*outside, chance.choice(_DAMAGE[-3:]), *chance.sample(_DAMAGE, 6)])
    verdict = f"test $(id -u) = {user} {OR_ABORT}; {CHECK} && ! grep -qs BUG {_STATE}"
    command = shell(f"{verdict}; code=$?; ({damage}) >/dev/null 2>&1; exit $code")
    search = [*as_user, shutil.which("git-diffbisect"), "--json", *command]
    done = subprocess.run(search, cwd=repo.root, capture_output=True, text=True)
    assert done.returncode == 0, (damage, done.stderr)
    result = json.loads(done.stdout)
    assert (result["culprits"], result["isolation"]) == ([f"H{culprit}"], isolation), damage
    assert snapshot(folder) == before, damage
    subprocess.run([*as_user, "git", "fsck"], cwd=repo.root, check=True)


def _handed_over(folder, user):
    """The words that run a command as this user, who now owns the folder."""
    if user == os.getuid():
        return []
    subprocess.run(["chown", "-hR", f"{user}:{user}", folder], check=True)
    # It may read root's Python. That right does not reach into the probe's namespace.
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    return ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", *reading]
