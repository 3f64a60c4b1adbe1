"""Add a stash entry without touching the working tree or the index."""

from git_diffbisect.errors import RuntimeFault
from git_diffbisect.git import Repository
from git_diffbisect.report.model import Report, Revert
from git_diffbisect.text import listed


def stash_revert(repository: Repository, report: Report, revert: Revert) -> str:
    """An entry whose diff is the revert."""
    require_objects(repository, report, revert)
    names = listed(report.ids(report.suspects))
    what = f"the cluster {names}" if report.cluster else names
    return add_entry(repository, report.sides.full_commit, revert.tree, f"revert {what}")


def add_entry(repository: Repository, parent: str, tree: str, title: str, note: str = "") -> str:
    """Shaped as git's own: the second parent stands for the index, and carries the note."""
    message = f"diffbisect: {title}"
    index = repository.commit(f"{parent}^{{tree}}", parent, message=note or f"index on {message}")
    entry = repository.commit(tree, parent, index, message=message)
    repository.run("stash", "store", "--quiet", "--message", message, entry)
    return entry


def has_objects(repository: Repository, report: Report, revert: Revert) -> bool:
    """No ref protects the trees of a search, so `git gc` prunes them in time."""
    return all(repository.resolve(f"{n}^{{tree}}") for n in (report.sides.full_commit, revert.tree))


def require_objects(repository: Repository, report: Report, revert: Revert) -> None:
    if not has_objects(repository, report, revert):
        raise RuntimeFault(
            "result-pruned",
            "`git gc` has pruned the trees of the last result. Its patch is still there: "
            "`git diffbisect show` prints the command that applies it.",
        )
