"""What `git status` says of full, so that a probe's git can say the like of its candidate."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from git_diffbisect.files import Entry
from git_diffbisect.git.repository import Repository
from git_diffbisect.git.trees import changed_files, parse_raw_diffs, path_of


@dataclass(frozen=True)
class GitStatus:
    head: str
    branch: str = ""  # the ref's full name, unless HEAD is detached
    # What HEAD and the index hold where they differ from full. None: no such file.
    in_head: Mapping[str, Entry | None] = field(default_factory=dict)
    in_index: Mapping[str, Entry | None] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()  # edited files that are marked skip-worktree or assume-unchanged

    @classmethod
    def committed(cls, repository: Repository, commit: str, tip: str = "") -> "GitStatus":
        """As in a checkout of the commit, on the branch that ends there or at `tip`."""
        tip = tip or commit
        if repository.resolve("HEAD") == repository.resolve(tip):
            branch = repository.text("rev-parse", "--symbolic-full-name", "HEAD")
            return cls(commit, branch.removeprefix("HEAD"))
        listing = ("for-each-ref", "--count=1", "--format=%(refname)", f"--points-at={tip}")
        return cls(commit, repository.text(*listing, "refs/heads"))

    @classmethod
    def uncommitted(
        cls, repository: Repository, full: str, hidden: tuple[str, ...], is_staged: bool = False
    ) -> "GitStatus":
        """For a snapshot of the working tree or the index, whose parent is HEAD."""
        head = repository.text("rev-parse", f"{full}^")
        listing = ("diff-index", "--cached", "--ignore-submodules=none", "-z", full, "--")
        env = {"GIT_INDEX_FILE": str(repository.index)}
        raw = b"" if is_staged else repository.run(*listing, env=env)
        in_head = {path_of(*pair): pair[0] for pair in changed_files(repository, head, full)}
        in_index = {path_of(*pair): pair[1] for pair in next(parse_raw_diffs(b"\0" + raw))}
        return cls(head, cls.committed(repository, head).branch, in_head, in_index, hidden)
