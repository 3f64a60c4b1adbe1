"""Start git, and find the checkout that the user stands in."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from git_diffbisect.errors import RuntimeFault

OLDEST_GIT = (2, 34)  # the first with `git add --sparse`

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
_PLACES = ("--show-toplevel", "--git-dir", "--git-common-dir", "--git-path index", "--show-prefix")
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
    *args: str | Path,
    cwd: Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    may_prompt: bool = False,
) -> bytes:
    """Run git in a folder, with no hook and no housekeeping, and return its output.

    Unless it may prompt, git has no terminal, so that Ctrl-C cannot cut it off halfway.
    """
    environment = unlocated_environment() | dict(env or {})
    environment.pop("GIT_DIFF_OPTS", None)  # it overrides -U0, even in plumbing
    done = subprocess.run(
        ["git", *_WITHOUT_SIDE_EFFECTS, *args],
        cwd=cwd,
        input=stdin,
        env=environment,
        capture_output=True,
        check=False,
        start_new_session=not may_prompt,
    )
    if done.returncode:
        name = next(arg for arg in map(str, args) if arg[:1] != "-" and "=" not in arg)
        raise GitError("git-failed", f"git {name} failed.", os.fsdecode(done.stderr))
    return done.stdout


def _require_recent_git() -> None:
    version = os.fsdecode(git("version", cwd=Path("/"))).strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise RuntimeFault(
            "git-too-old",
            f"git-diffbisect needs git {OLDEST_GIT[0]}.{OLDEST_GIT[1]} or later, and this is "
            f"{version}; put a newer git first on PATH.",
        )


def split_nul(output: bytes) -> list[str]:
    """The fields of git's `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def join_nul(fields: Iterable[str]) -> bytes:
    """Input for git's `-z` options."""
    return os.fsencode("".join(f"{field}\0" for field in fields))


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

        def ask(question: str) -> str:
            args = "rev-parse", "--path-format=absolute", *question.split()
            return os.fsdecode(git(*args, cwd=folder, env=inherited)).removesuffix("\n")

        _require_recent_git()
        try:
            places = ask(" ".join(_PLACES)).split("\n")
        except GitError as error:
            raise RuntimeFault(
                "not-a-repository",
                "This folder is not in a git working tree that git will open; cd into one, "
                "or try `git diffbisect demo`.",
                error.output,
            ) from error
        if len(places) > len(_PLACES):  # a folder's name holds a newline
            places = [ask(question) for question in _PLACES]
        root, git_dir, common_dir, index = map(Path, places[:-1])
        return cls(root, git_dir, common_dir, index, places[-1])

    @classmethod
    def create(cls, root: Path, git_dir: Path, *, sha256: bool = False) -> "Repository":
        """A private repository for the files in `root`, which is left as it is."""
        _require_recent_git()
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
        env = located | dict(env or {})
        return git(*args, cwd=self.root, stdin=stdin, env=env, may_prompt=self.is_partial_clone)

    @cached_property
    def is_partial_clone(self) -> bool:
        """Whether any git command may fetch a missing object, and so ask for a password."""
        promisors = r"^(remote\..*\.promisor|extensions\.partialclone)$"
        try:
            git(f"--git-dir={self.git_dir}", "config", "--get-regexp", promisors, cwd=self.root)
        except GitError:
            return False
        return True

    def text(
        self, *args: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, env=env)).removesuffix("\n")

    def succeeds(self, *args: str, stdin: bytes = b"") -> bool:
        try:
            self.run(*args, stdin=stdin)
        except GitError:
            return False
        return True

    def blob(self, object_id: str) -> bytes:
        return self.run("cat-file", "blob", object_id)

    def write_blob(self, data: bytes) -> str:
        """Store these very bytes, with no filter, and return their object id."""
        return self.text("hash-object", "-w", "--no-filters", "--stdin", stdin=data)

    def resolve(self, revision: str) -> str | None:
        """The object id that a revision names, if it names one."""
        try:
            found = self.text("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        except GitError:
            return None
        return None if found.startswith("^") else found  # `^HEAD` excludes, and names nothing

    def commit(self, tree: str, *parents: str, message: str) -> str:
        """Store a commit that no ref points to. It needs no configured identity or signing key."""
        lineage = [flag for parent in parents for flag in ("-p", parent)]
        return self.text(
            "commit-tree", "--no-gpg-sign", *lineage, "-m", message, tree, env=_AUTHORSHIP
        )
