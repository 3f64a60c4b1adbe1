"""Take the culprits out of the working tree, and put them back. Nothing is lost either way."""

from collections.abc import Iterable
from dataclasses import dataclass

from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.files import Mode
from git_diffbisect.git import Repository
from git_diffbisect.report import wording
from git_diffbisect.report.advice import advise
from git_diffbisect.report.backup import Backup, load_backup, save_backup
from git_diffbisect.report.disk import differing, obstacles
from git_diffbisect.report.model import Edit, Report, Revert
from git_diffbisect.report.raw import RawFile, RawFiles, read_raw, write_raw
from git_diffbisect.report.stash import require_objects
from git_diffbisect.text import listed


@dataclass(frozen=True)
class Receipt:
    """What was done, and the command that undoes it."""

    sentences: tuple[str, ...]
    undo: str = ""


def revert_culprits(repository: Repository, report: Report) -> Receipt:
    edits = _safe_revert(repository, report).edits
    before = {edit.path: read_raw(repository.root, edit.path) for edit in edits}
    after = {edit.path: _reverted(repository, edit, before[edit.path]) for edit in edits}
    names = listed(report.ids(report.culprits))
    undo = _replace(repository, Backup(before, after), f"reverting {names}")
    sentences = [f"Reverted {names} in {_listed(repository, after)}."]
    if ignored := [edit.path for edit in edits if before[edit.path] and not edit.before]:
        sentences.append(f"This replaced {_listed(repository, ignored)}, which git ignores.")
    if _is_staged(repository, after):
        sentences.append("The index is unchanged: stage the revert before you commit.")
    return Receipt((*sentences, "The files as they were are saved in stash@{0}."), undo)


def undo_revert(repository: Repository, entry: str) -> Receipt:
    backup = load_backup(repository, entry)
    now = {path: read_raw(repository.root, path) for path in backup.before}
    if now == backup.before:
        return Receipt(("The files are already as that entry saved them.",))
    restored = f"Restored {_listed(repository, now)}."
    if now == backup.after:  # the entry holds these too
        _require_room(repository, backup.before)
        write_raw(repository.root, backup.before)
        return Receipt((restored,))
    undo = _replace(repository, Backup(now, backup.before), "undoing a revert")
    return Receipt((restored, "Your edits since the revert are saved in stash@{0}."), undo)


def _safe_revert(repository: Repository, report: Report) -> Revert:
    revert = report.revert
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
        raise _refusal(repository, report, "files-differ", problem)
    return revert


def _refusal(repository: Repository, report: Report, code: str, problem: str) -> Refusal:
    advice = advise(repository, report)
    step = f"\n  {advice.command}" if advice.command else " Run the search again if the test fails."
    return Refusal(code, f"{problem} {advice.purpose}{step}")


def _reverted(repository: Repository, edit: Edit, present: RawFile | None) -> RawFile | None:
    """The file to write, in the line endings and with the permissions of the one that is there."""
    if edit.after is None:
        return None
    mode, object_id = edit.after.mode, edit.after.object_id
    blob = repository.run("cat-file", "blob", object_id)
    if mode is Mode.SYMLINK:
        return RawFile(mode, blob)
    if present and present.mode is Mode.SYMLINK:
        present = None
    tested = None
    if present and edit.before:
        tested = repository.run("cat-file", "blob", edit.before.object_id)
        if edit.before.mode is mode:
            mode = present.mode  # they can differ where core.fileMode is off
    if present and present.data == tested:
        data = blob
    elif present and tested and present.data == _with_crlf(tested):
        data = _with_crlf(blob)
    else:
        data = repository.run("cat-file", "--filters", f"--path={edit.path}", object_id)
    return RawFile(mode, data, _permissions(present, mode))


def _with_crlf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


def _permissions(present: RawFile | None, mode: Mode) -> int | None:
    if present is None or present.permissions is None:
        return None
    if present.mode is mode:
        return present.permissions
    plain = present.permissions & 0o666
    return plain | (plain & 0o444) >> 2 if mode is Mode.EXECUTABLE else plain


def _replace(repository: Repository, backup: Backup, occasion: str) -> str:
    """Save, then write. Returns the command that undoes it."""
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
