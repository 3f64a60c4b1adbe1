"""Whatever a command does, the user loses nothing and the right hunk is named."""

import random

import pytest
from notes import edit_notes, shell
from worktree.kit import CHECK, snapshot, temporary_files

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
    # These decide later probes, unless those are clean.
    "cat notes.txt >>ignored/database",
    "mkdir -p dist; cp -n notes.txt dist",
    "cat notes.txt >>ignored/link-out/database",
)
_STATE = "ignored/database dist/notes.txt ignored/link-out/database"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_random_damage(repo, tmp_path, seed):
    chance = random.Random(seed)
    culprit = chance.randint(1, 6)
    repo.write({".gitignore": "ignored\ndist\n", "../outside/file": "mine\n"})
    repo.write({"ignored/data/file": "mine\n", "ignored/data/other": "mine\n"})
    (repo.root / "tracked-link").symlink_to(repo.root / "ignored/data")
    (repo.root / "ignored/link-in").symlink_to(repo.root / "ignored/data")
    (repo.root / "ignored/link-out").symlink_to("../../outside")
    (repo.root / "ignored/link-to-file").symlink_to(tmp_path / "outside/file")
    edit_notes(repo, {culprit: "BUG"}, count=6)
    repo.git("tag", "v1")
    repo.git("stash", "store", "-m", "precious", repo.git("stash", "create"))
    before = snapshot(tmp_path)
    damage = "; ".join([chance.choice(_DAMAGE[-3:]), *chance.sample(_DAMAGE, 6)])
    verdict = f"{CHECK} && ! grep -qs BUG {_STATE}"
    result = repo.search(*shell(f"{verdict}; code=$?; ({damage}) >/dev/null 2>&1; exit $code"))
    assert (result["status"], result["culprits"]) == ("complete", [f"H{culprit}"]), damage
    assert snapshot(tmp_path) == before, damage
    assert temporary_files() == []
    repo.git("fsck")
