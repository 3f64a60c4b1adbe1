"""Real repositories in a few lines."""

import json
import os
import subprocess
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator


def needs(*programs):
    """Mark a test that runs more than Python and git. conftest.py says what follows from that."""
    return pytest.mark.needs(*programs)


@cache
def validator():
    schema = json.loads((files("git_diffbisect.report") / "result.schema.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def valid(result):
    """The JSON result, once it is checked against the schema."""
    validator().validate(result)
    return result


@dataclass
class Repo:
    root: Path

    @classmethod
    def create(cls, root, *init_args):
        root.mkdir(parents=True)
        repo = cls(root)
        repo.git("init", "-q", "-b", "main", *init_args)
        return repo

    def git(self, *args, **options):
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True, **options)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).removesuffix("\n")

    def write(self, files):
        """Write text or bytes to each path; None deletes it."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def diffbisect(self, *args, cwd="", env=None):
        return subprocess.run(
            ["git", "diffbisect", *map(str, args)],
            cwd=self.root / cwd,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=600,
        )

    def search(self, *args, exits=0, **options):
        """The JSON result of `git diffbisect run`."""
        done = self.diffbisect("run", "--json", *args, **options)
        assert done.returncode == exits, done.stderr
        return json.loads(done.stdout)

    def state(self):
        """All that a run must leave as it was."""
        files = {
            path: (
                path.lstat().st_mode,
                path.readlink() if path.is_symlink() else path.read_bytes(),
            )
            for path in self.root.rglob("*")
            if ".git" not in path.relative_to(self.root).parts
            and (path.is_symlink() or path.is_file())
        }
        index = (self.root / self.git("rev-parse", "--git-path", "index")).read_bytes()
        listings = [("for-each-ref",), ("stash", "list"), ("worktree", "list", "--porcelain")]
        return files, index, [self.git(*listing) for listing in listings]


def culprit_paths(result):
    paths = {region["id"]: region["path"] for region in result["regions"]}
    return [paths[name] for name in result["culprits"]]
