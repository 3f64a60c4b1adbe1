"""Start a scorer, git and the package managers, the same way on every machine."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import click

from git_diffbisect.errors import DiffbisectError, RuntimeFault
from git_diffbisect.git import git, unlocated_environment
from git_diffbisect.text import printable, tail

CACHE = Path(os.environ.get("CORPUS_CACHE", Path(tempfile.gettempdir()) / "diffbisect-corpus"))
# A person's diff.algorithm, core.autocrlf or diffbisect.* would change the figures.
NO_GIT_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_HUNK_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Hunk:
    old_start: int
    old_lines: int
    new_start: int
    new_lines: int


def main(scorer: click.Group) -> None:
    """Run a scorer's command line. `score` is the default command."""
    args = sys.argv[1:]
    is_named = args and args[0] in (*scorer.commands, "--help")
    try:
        scorer(args if is_named else ["score", *args], f"python -m benchmarks.{scorer.name}")
    except DiffbisectError as error:
        for line in tail(error.output):
            click.echo(f"  | {line}", err=True)
        click.echo(f"error: {printable(error.message)}", err=True)
        sys.exit(error.exit_code)
    except OSError as error:
        sys.exit(f"error: {error}.")


def run(*argv: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    whole_env = unlocated_environment() | dict(env or {})
    done = subprocess.run(argv, cwd=cwd, env=whole_env, capture_output=True, check=False, text=True)
    if done.returncode:
        command = " ".join(map(str, argv))
        raise RuntimeFault("command-failed", f"`{command}` failed; see above.", done.stderr)
    return done.stdout


def plain_git(*args: str | Path, cwd: Path) -> bytes:
    return git(*args, cwd=cwd, env=NO_GIT_CONFIG)


def commit_all(repo: Path, message: str) -> None:
    """Commit every file, ignored or not, with an id that is the same on every machine."""
    identity = {"NAME": "Benchmarks", "EMAIL": "bench@example.invalid", "DATE": "2026-01-01T12:00Z"}
    roles = "AUTHOR", "COMMITTER"
    env = {f"GIT_{role}_{key}": value for role in roles for key, value in identity.items()}
    plain_git("add", "-Af", cwd=repo)
    git("commit", "-q", "-m", message, cwd=repo, env=NO_GIT_CONFIG | env)


def hunks(repo: Path, *diff_args: str) -> list[Hunk]:
    """The zero-context hunks of a `git diff`."""
    patch = plain_git("diff", "-U0", "--no-renames", "--text", *diff_args, cwd=repo)
    return [
        Hunk(int(old_start), int(old_lines or 1), int(new_start), int(new_lines or 1))
        for old_start, old_lines, new_start, new_lines in _HUNK_HEADER.findall(patch)
    ]
