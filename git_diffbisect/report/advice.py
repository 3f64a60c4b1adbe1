"""Work out the command that applies the revert, for the state the user is in now."""

import os
import re
from dataclasses import dataclass, replace

from git_diffbisect.diff.sides import Parent, Source
from git_diffbisect.errors import RuntimeFault
from git_diffbisect.git import Repository
from git_diffbisect.report import wording
from git_diffbisect.report.model import Edit, Report, Revert
from git_diffbisect.report.revert import differing, has_objects, not_checked_out, occupied, patch_of
from git_diffbisect.text import listed, shell_word

_REVERT = "git diffbisect revert"


@dataclass(frozen=True)
class Advice:
    """The end of a report: what was saved, and what to type next."""

    purpose: str = ""
    command: str = ""  # for a shell in the user's folder
    notes: tuple[str, ...] = ()
    stash: str | None = None
    failure_purpose: str = ""
    failure_command: str = ""  # the shortest that shows the failure


def advise(
    repository: Repository, report: Report, patch_file: str | None = None, stash: str | None = None
) -> Advice:
    if report.revert is None:
        return Advice()
    advice = _Adviser(repository, report, report.revert, patch_file, stash).advice()
    purpose, command = _to_see_failure(repository, report)
    return replace(advice, stash=stash, failure_purpose=purpose, failure_command=command)


def _to_see_failure(repository: Repository, report: Report) -> tuple[str, str]:
    if not (shortest := report.shortest_command):
        return "", ""
    command = " ".join(map(shell_word, shortest.words))
    if (folder := wording.relative(shortest.folder, repository.prefix)) != ".":
        command = f"(cd {shell_word(folder)} && {command})"
    sides = report.sides
    if sides.source is Source.COMMIT and repository.resolve("HEAD") != sides.last_commit:
        return f"To see the failure, with {sides.last_commit[:10]} checked out:", command
    if sides.source is Source.MERGE:
        return "To see the failure, after making the merge:", command
    return "To see the failure:", command


@dataclass(frozen=True)
class _Adviser:
    repository: Repository
    report: Report
    revert: Revert
    patch_file: str | None
    stash: str | None

    def advice(self) -> Advice:
        sides = self.report.sides
        them = "it" if len(self.report.suspects) == 1 else "them"
        what = "the whole cluster" if self.report.cluster else them
        goal = f"To {self.report.words.switch} {what}"
        if self.report.is_fix:
            return self._for_fix(goal)
        if sides.source is Source.COMMIT and not self._head_contains(sides.last_commit):
            return self._elsewhere(goal)
        if sides.source is Source.MERGE and (merging := self._merging()):
            return Advice(f"{goal} after making the merge:", f"{merging} && {self._in_full()}")
        if sides.source is Source.INDEX and self._applies("--cached"):
            if self._applies("--index"):
                return Advice(f"{goal} in the index and the working tree:", self._apply("--index"))
            return Advice(f"{goal} in the index alone:", self._apply("--cached"))
        changed = differing(self.repository, self.revert.edits)
        if not changed:
            return self._here(goal)
        if changed == sorted(not_checked_out(self.repository, self.revert.edits)):
            return self._outside_sparse_checkout(goal, changed)
        undone = [Edit(edit.path, edit.after, edit.before) for edit in self.revert.edits]
        if not differing(self.repository, undone):
            return Advice("The working tree already has this revert.")
        if self._applies():
            return Advice(f"{goal} in files that differ from those tested:", self._apply())
        return Advice("The files differ from those tested, and the revert no longer applies.")

    def _for_fix(self, goal: str) -> Advice:
        if not differing(self.repository, self.revert.edits):
            return Advice(f"{goal} to your working tree:", self._apply())
        if self._applies():
            return Advice(f"{goal} to files that differ from those tested:", self._apply())
        if self.report.sides.source.has_commits:
            return self._elsewhere(goal)
        return Advice(f"{goal} in a checkout of base:", self._apply())

    def _here(self, goal: str) -> Advice:
        """The advice for a working tree that is as in full, but for files that git ignores."""
        ignored = occupied(self.repository.root, self.revert.edits)
        if not ignored:
            return Advice(f"{goal} in your working tree:", self._in_full())
        # `git apply` will not write over them.
        names = listed([wording.relative(path, self.repository.prefix) for path in ignored])
        if self._can_revert():
            return Advice(f"{goal}, saving and then replacing your ignored {names}:", _REVERT)
        return Advice(f"{goal}, move your ignored {names} away and then run:", self._apply())

    def _outside_sparse_checkout(self, goal: str, paths: list[str]) -> Advice:
        words = (shell_word(wording.relative(path, self.repository.prefix)) for path in paths)
        restore = (
            f"git --literal-pathspecs restore --ignore-skip-worktree-bits -- {' '.join(words)}"
        )
        purpose = f"{goal}, after checking out what your sparse checkout leaves out:"
        return Advice(purpose, f"{restore} && {self._in_full()}")

    def _elsewhere(self, goal: str) -> Advice:
        """The advice where the failing side is a commit that is not checked out here."""
        commit = self.report.failing_commit
        fields = "--format=%(refname:lstrip=2)%00%(worktreepath)"
        listing = self.repository.text(
            "for-each-ref", "--count=1", fields, f"--points-at={commit}", "refs/heads"
        )
        branch, _, worktree = listing.partition("\0")
        if worktree:
            return Advice(f"{goal} where {branch} is checked out:", self._apply(root=worktree))
        switch = f"git switch {shell_word(branch) if branch else f'--detach {commit[:12]}'}"
        purpose = f"{goal} on {branch or commit[:12]}, which is not checked out:"
        return Advice(purpose, f"{switch} && {self._in_full()}")

    def _merging(self) -> str:
        """The command that makes the merge which was tested, unless the user has made it."""
        ours, theirs = self.report.sides.parents
        is_under_way = self.repository.resolve("MERGE_HEAD") == theirs.commit
        if self._head_contains(ours.commit) and (
            is_under_way or self._head_contains(theirs.commit)
        ):
            return ""
        merge = f"git merge --no-ff --no-commit {self._name_of(theirs)}"
        if self.repository.resolve("HEAD") == ours.commit:
            return merge
        return f"git checkout -q {self._name_of(ours)} -- && {merge}"

    def _name_of(self, parent: Parent) -> str:
        """A name may have moved on since the search, or may move with a checkout."""
        ref = self.repository.resolve(f"{parent.name}^{{commit}}")
        is_steady = ref == parent.commit and not re.search("HEAD|@", parent.name)
        return shell_word(parent.name) if is_steady else parent.commit[:12]

    def _in_full(self) -> str:
        """The command for a working tree whose edited paths are as in full."""
        asked_otherwise = self.patch_file or self.stash
        return _REVERT if self._can_revert() and not asked_otherwise else self._apply()

    def _can_revert(self) -> bool:
        return (
            self.report.stop is None
            and not self.report.is_fix
            and not any(edit.is_submodule for edit in self.revert.edits)
            and has_objects(self.repository, self.report, self.revert)
        )

    def _apply(self, *flags: str, root: str = "") -> str:
        # Below the root, `git apply` skips the paths outside its folder and still exits 0.
        root = root or "../" * self.repository.prefix.count("/")
        git = f"git -C {shell_word(root)}" if root else "git"
        apply = " ".join([git, "apply", *flags, *self._leniency()])
        if self.stash:
            # `git stash apply` does nothing, silently, while the culprit is unstaged. Plumbing
            # ignores diff.noprefix, color.ui and the like, which spoil `git stash show -p`.
            ends = f"{self.report.failing_commit[:12]} {self.stash[:12]}"
            command = f"{git} diff-tree -p --binary {ends} | {apply}"
        elif self.patch_file:
            path = os.path.abspath(self.patch_file) if root else self.patch_file
            command = f"{apply} {shell_word('./' * path.startswith('-') + path)}"
        else:
            command = f"git diffbisect show --patch - 2>/dev/null | {apply}"
        # A patch moves a submodule's pointer only in the index.
        checkouts = [
            f"git -C {shell_word(os.path.join(root, edit.path))} checkout -q {edit.after.object_id}"
            for edit in self.revert.edits
            if edit.before and edit.after and edit.before.mode == edit.after.mode
            if edit.is_submodule and "--cached" not in flags
        ]
        return " && ".join([command, *checkouts])

    def _leniency(self) -> list[str]:
        """With apply.whitespace set, git would refuse or alter the lines that come back."""
        setting = self.repository.text("config", "--default=", "--get", "apply.whitespace")
        return ["--whitespace=nowarn"] if setting else []

    def _applies(self, *flags: str) -> bool:
        check = ("apply", "--check", "--whitespace=nowarn", *flags)
        try:
            self.repository.run(*check, stdin=patch_of(self.repository, self.report, self.revert))
        except RuntimeFault:
            return False
        return True

    def _head_contains(self, commit: str) -> bool:
        return self.repository.succeeds("merge-base", "--is-ancestor", commit, "HEAD")
