"""The one place that starts git."""

import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from git_diffbisect.errors import RuntimeFault

# A hook hands these down. They would aim a worktree's git calls at the user's repository.
_LOCATING_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
)
_WITHOUT_SIDE_EFFECTS = (
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.splitIndex=false"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "gc.auto=0"),
    *("-c", "maintenance.auto=false"),
    "--no-optional-locks",
)
_AUTHORSHIP = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "git-diffbisect"), ("EMAIL", "diffbisect@localhost"))
}


class GitError(RuntimeFault):
    """git exited with an error."""


def unlocated_environment() -> dict[str, str]:
    """This process's environment, less whatever ties git to one repository."""
    return {name: value for name, value in os.environ.items() if name not in _LOCATING_VARIABLES}


def git(
    *args: str | Path, cwd: Path, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> bytes:
    """Run git in a folder, with no hook and no housekeeping, and return its output."""
    environment = unlocated_environment() | dict(env or {})
    environment.pop("GIT_DIFF_OPTS", None)  # it overrides -U0, even in plumbing
    done = subprocess.run(
        ["git", *_WITHOUT_SIDE_EFFECTS, *args],
        cwd=cwd,
        input=stdin,
        env=environment,
        capture_output=True,
        check=False,
        process_group=0,  # Ctrl-C is ours to handle: it must not cut git off halfway
    )
    if done.returncode:
        name = next(arg for arg in map(str, args) if arg[:1] != "-" and "=" not in arg)
        raise GitError("git-failed", f"git {name} failed.", os.fsdecode(done.stderr))
    return done.stdout


def split_nul(output: bytes) -> list[str]:
    """The fields of git's `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def ignore_pattern(path: str) -> bytes:
    """A line for an exclude file that matches this one path."""
    escaped = re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")
    return os.fsencode(f"/{escaped}\n")


@dataclass(frozen=True)
class Repository:
    """A checkout, and the place in it where the user stands."""

    root: Path
    git_dir: Path
    common_dir: Path
    index: Path
    prefix: str = ""  # the user's folder below the root: "" or "src/"

    @classmethod
    def discover(cls, folder: Path = Path()) -> "Repository":
        inherited = {name: os.environ[name] for name in _LOCATING_VARIABLES if name in os.environ}

        def locate(*question: str) -> str:
            answer = git(
                "rev-parse", "--path-format=absolute", *question, cwd=folder, env=inherited
            )
            return os.fsdecode(answer).removesuffix("\n")

        try:
            root = Path(locate("--show-toplevel"))
        except GitError as error:
            raise RuntimeFault(
                "not-a-repository",
                "This folder is not in a git working tree that git will open; cd into one, "
                "or try `git diffbisect demo`.",
                error.output,
            ) from error
        return cls(
            root=root,
            git_dir=Path(locate("--git-dir")),
            common_dir=Path(locate("--git-common-dir")),
            index=Path(locate("--git-path", "index")),
            prefix=locate("--show-prefix"),
        )

    @classmethod
    def create(cls, root: Path, git_dir: Path, *, sha256: bool = False) -> "Repository":
        """A private repository for the files in `root`, which is left as it is."""
        (git_dir / "info").mkdir(parents=True, exist_ok=True)
        kind = f"--object-format={'sha256' if sha256 else 'sha1'}"
        git("init", "--quiet", "--bare", "--template=", kind, cwd=git_dir)
        git("config", "--file=config", "core.bare", "false", cwd=git_dir)
        return cls(root, git_dir, git_dir, git_dir / "index")

    @property
    def state_dir(self) -> Path:
        """Where this checkout's journals, probe output and last result are stored."""
        return self.git_dir / "diffbisect"

    def run(
        self, *args: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        """Run git at the root of this checkout."""
        located = {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.root)}
        return git(*args, cwd=self.root, stdin=stdin, env=located | dict(env or {}))

    def text(
        self, *args: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, env=env)).removesuffix("\n")

    def resolve(self, revision: str) -> str | None:
        """The object id that a revision names, if it names one."""
        try:
            return self.text("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        except GitError:
            return None

    def commit(self, tree: str, *parents: str, message: str) -> str:
        """Store a commit that no ref points to. It needs no configured identity or signing key."""
        lineage = [flag for parent in parents for flag in ("-p", parent)]
        return self.text(
            "commit-tree", "--no-gpg-sign", *lineage, "-m", message, tree, env=_AUTHORSHIP
        )
