"""Take the culprits out of the working tree, and put them back. Nothing is lost either way."""

from collections.abc import Iterable
from dataclasses import dataclass

from git_diffbisect.diff import Kind
from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.files import Entry, Mode
from git_diffbisect.git import Repository
from git_diffbisect.git.disk import RawFile, RawFiles, obstacles, read_all, write_raw
from git_diffbisect.git.filters import checked_out, drops_unstored_lines, edited
from git_diffbisect.git.stash import Backup, load_backup, save_backup
from git_diffbisect.report import wording
from git_diffbisect.report.advice import advise
from git_diffbisect.report.model import Report, Revert
from git_diffbisect.report.revert import differing, not_checked_out, require_objects
from git_diffbisect.report.store import load_last
from git_diffbisect.text import listed


@dataclass(frozen=True)
class RevertSummary:
    """What was done, and the command that undoes it."""

    sentences: tuple[str, ...]
    undo: str = ""


def revert_culprits(repository: Repository) -> RevertSummary:
    report = load_last(repository)
    edits = _safe_revert(repository, report).edits
    before = read_all(repository.root, dict.fromkeys(edit.path for edit in edits))
    tested = {edit.path: edit.before for edit in edits}
    # A file that gets its old name back is made from the file that has the new name.
    renamed = {h.old_path: h.path for h in report.named(report.culprits) if h.kind is Kind.RENAME}
    after: dict[str, RawFile | None] = dict.fromkeys(before)
    stripped = []
    for edit in edits:
        if edit.path in renamed.values():
            continue
        source = renamed.get(edit.path, edit.path)
        entry, present = tested[source], before[source]
        result = _reverted(repository, edit.after, entry, present) if edit.after else None
        after[edit.path] = result
        data = result.data if result else b""
        if entry and present and drops_unstored_lines(repository, present.data, entry, data):
            stripped.append(source)
    names = listed(report.ids(report.culprits))
    undo = _replace(repository, Backup(before, after), f"reverting {names}")
    sentences = [f"Reverted {names} in {_listed(repository, after)}."]
    if ignored := [edit.path for edit in edits if before[edit.path] and not edit.before]:
        sentences.append(f"This replaced {_listed(repository, ignored)}, which git ignores.")
    if stripped:
        sentences.append(
            f"Some of what a clean filter strips from {_listed(repository, stripped)} could not "
            "be kept, and is now only in the stash entry."
        )
    if _is_staged(repository, after):
        sentences.append("The index is unchanged: stage the revert before you commit.")
    return RevertSummary((*sentences, "The files as they were are saved in stash@{0}."), undo)


def undo_revert(repository: Repository, entry: str) -> RevertSummary:
    backup = load_backup(repository, entry)
    now = read_all(repository.root, backup.before)
    if now == backup.before:
        return RevertSummary(("The files are already as that entry saved them.",))
    restored = f"Restored {_listed(repository, now)}."
    if now == backup.after:  # the entry holds these too
        _require_room(repository, backup.before)
        write_raw(repository.root, backup.before)
        return RevertSummary((restored,))
    undo = _replace(repository, Backup(now, backup.before), "undoing a revert")
    return RevertSummary((restored, "Your edits since the revert are saved in stash@{0}."), undo)


def _safe_revert(repository: Repository, report: Report) -> Revert:
    revert = report.revert
    if report.is_fix:
        raise Refusal(
            "not-a-revert",
            "The last search found a fix, so there is nothing to revert; `git diffbisect show` "
            "prints the command that applies it.",
        )
    if report.stop or revert is None:
        raise Refusal(
            "result-incomplete",
            "The last search did not finish, so its revert may take out innocent hunks; "
            "`git diffbisect show` tells how to go on.",
        )
    require_objects(repository, report, revert)
    if submodules := [edit.path for edit in revert.edits if edit.is_submodule]:
        problem = f"`revert` does not move a submodule ({_listed(repository, submodules)})."
        raise _refusal(repository, report, "submodule", problem)
    if changed := differing(repository, revert.edits):
        problem = f"What was tested is not what is now in {_listed(repository, changed)}."
        if set(changed) == set(not_checked_out(repository, revert.edits)):
            problem = f"This checkout does not have {_listed(repository, changed)}."
        raise _refusal(repository, report, "files-differ", problem)
    return revert


def _refusal(repository: Repository, report: Report, code: str, problem: str) -> Refusal:
    advice = advise(repository, report)
    step = f"\n  {advice.command}" if advice.command else " Run the search again if the test fails."
    return Refusal(code, f"{problem} {advice.purpose}{step}")


def _reverted(
    repository: Repository, wanted: Entry, tested: Entry | None, present: RawFile | None
) -> RawFile:
    """The file to write. It differs from the present one only as `wanted` does from `tested`."""
    mode, owner = wanted.mode, present.owner if present else None
    if mode is Mode.SYMLINK:
        return RawFile(mode, repository.blob(wanted.object_id), None, owner)
    if present is None or present.mode is Mode.SYMLINK:
        return RawFile(mode, checked_out(repository, wanted), None, owner)
    if tested is None:  # git ignores the present file
        data = checked_out(repository, wanted)
    else:
        data = edited(repository, present.data, tested, wanted)
        if tested.mode is mode:
            mode = present.mode  # they can differ where core.fileMode is off
    return RawFile(mode, data, _permissions(present, mode), owner)


def _permissions(present: RawFile, mode: Mode) -> int | None:
    if present.permissions is None or present.mode is mode:
        return present.permissions
    plain = present.permissions & 0o666
    return plain | (plain & 0o444) >> 2 if mode is Mode.EXECUTABLE else plain


def _replace(repository: Repository, backup: Backup, occasion: str) -> str:
    """Save the files, write the new ones, and return the command that undoes it."""
    _require_room(repository, backup.after)
    undo = f"git diffbisect revert --undo {save_backup(repository, backup, occasion)[:12]}"
    try:
        write_raw(repository.root, backup.after)
    except OSError as error:
        raise RuntimeFault(
            "unwritable-file",
            f"Could not write every file ({error}). They were saved first: `{undo}` restores them.",
        ) from error
    return undo


def _require_room(repository: Repository, files: RawFiles) -> None:
    written = [path for path, file in files.items() if file]
    if in_the_way := obstacles(repository.root, written, files.keys() - written):
        raise Refusal(
            "files-in-the-way",
            f"Writing the files would destroy {_listed(repository, in_the_way)}; "
            "move that out of the way first.",
        )


def _is_staged(repository: Repository, files: RawFiles) -> bool:
    if not repository.resolve("HEAD"):
        return False
    staged = repository.text("diff-index", "--cached", "--name-only", "-z", "HEAD", "--")
    return not files.keys().isdisjoint(staged.split("\0"))


def _listed(repository: Repository, paths: Iterable[str]) -> str:
    return listed([wording.relative(path, repository.prefix) for path in paths])
