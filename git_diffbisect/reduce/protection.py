"""The files that the user's options single out."""

from collections.abc import Sequence

from git_diffbisect.commands.keeping import scripts_run_by
from git_diffbisect.errors import Refusal
from git_diffbisect.files import Mode
from git_diffbisect.git import GitError, split_nul
from git_diffbisect.reduce.manifests import is_lockfile
from git_diffbisect.reduce.source import Frozen
from git_diffbisect.worktree.job import Recipe


def protected_files(frozen: Frozen, pathspecs: Sequence[str], recipe: Recipe) -> frozenset[str]:
    """A script that is reduced ends as one that only prints the error."""
    repository = frozen.project.repository
    commands = [recipe.command, *(("sh", "-c", s) for s in (recipe.setup, recipe.build) if s)]
    protected: set[str] = set()
    for command in commands:
        protected |= scripts_run_by(
            command,
            str(repository.root),
            "",
            lambda p: frozen.files[p].data if p in frozen.files else b"",
        )
    for pathspec in pathspecs:
        # What git config gives is meant for any project, and need not match in this one.
        check = [] if pathspec.startswith(":/") else ["--error-unmatch"]
        try:
            protected.update(split_nul(repository.run("ls-files", "-z", *check, "--", pathspec)))
        except GitError as error:
            message = (
                f"--keep {pathspec} matches no file that can be exported; give it from SOURCE."
            )
            raise Refusal("usage", message) from error
    return frozenset(protected & frozen.files.keys())


def text_files(frozen: Frozen, paths: tuple[str, ...]) -> tuple[str, ...]:
    for path in paths:
        if path not in frozen.files or frozen.files[path].mode is Mode.SYMLINK:
            raise Refusal(
                "usage", f"--text-file {path} is no regular file in SOURCE, or is ignored."
            )
        if is_lockfile(path):
            raise Refusal("usage", f"--text-file {path} is a lockfile, and those are never edited.")
    return paths
