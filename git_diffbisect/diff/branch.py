"""With nothing uncommitted, the changes to search are those of the branch."""

from collections.abc import Callable

from git_diffbisect.diff.sides import Sides, freeze
from git_diffbisect.git import GitError, Repository, split_nul
from git_diffbisect.text import counted

_USUAL_NAMES = ("main", "master", "trunk")


def branch_if_clean(repository: Repository, sides: Sides, tell: Callable[[str], None]) -> Sides:
    """Move base back to the merge base with the default branch, if `git status` shows nothing."""
    trees = sides.base_tree, sides.full_tree
    edited = split_nul(repository.run("diff-tree", "-r", "-z", "--name-only", *trees))
    if not set(edited) <= set(sides.hidden_edits):
        return sides
    name, refs = _default_branch(repository)
    try:  # of several copies of the branch, git takes the one that gives the newest merge base
        base = repository.text("merge-base", "HEAD", *refs) if refs else None
    except GitError:  # they share no history, or the clone is shallow
        return sides
    if base is None or base == sides.base_commit:
        return sides
    commits = counted(int(repository.text("rev-list", "--count", f"{base}..HEAD")), "commit")
    tell(f"Nothing is uncommitted, so searching the {commits} since {name} ({base[:10]}).")
    # Only a commit as full lets the report say who wrote each hunk, but it lacks hidden edits.
    return freeze(repository, base, None if edited else "HEAD")


def _default_branch(repository: Repository) -> tuple[str, list[str]]:
    """Its name, and its copies here and of each remote, less the one that is checked out."""
    listing = repository.text(
        "for-each-ref", "--format=%(refname) %(symref) %(HEAD)", "refs/heads", "refs/remotes"
    )
    rows = [line.split(" ", 2) for line in listing.split("\n") if line]
    existing = {ref for ref, _, _ in rows}
    current = {ref for ref, _, mark in rows if mark == "*"}
    targets = {ref: target for ref, target, _ in rows}
    remotes = sorted(repository.text("remote").split(), key=lambda remote: remote != "origin")
    folders = [f"refs/remotes/{remote}/" for remote in remotes]
    declared = [targets.get(f"{folder}HEAD", "").removeprefix(folder) for folder in folders]
    configured = repository.text("config", "--default=", "--get", "init.defaultBranch")
    for name in filter(None, [*declared, configured, *_USUAL_NAMES]):
        if copies := [f + name for f in ("refs/heads/", *folders) if f + name in existing]:
            others = [ref for ref in copies if ref not in current]
            return others[0].split("/", 2)[2] if others else name, others
    return "", []
