"""The one way to git and its objects."""

from git_diffbisect.git.repository import (
    GitError,
    Repository,
    git,
    ignore_pattern,
    join_nul,
    split_nul,
    unlocated_environment,
)

__all__ = [
    "GitError",
    "Repository",
    "git",
    "ignore_pattern",
    "join_nul",
    "split_nul",
    "unlocated_environment",
]
