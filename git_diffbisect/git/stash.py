"""Stash entries, made without touching the working tree or the index.

A backup is the entry in which `revert` saves the files that it is about to replace. Its tree holds
just those files, unfiltered, and its first parent holds what replaced them, so its diff puts them
back. What a tree cannot hold is JSON in the second parent's message.
"""

import json
from dataclasses import asdict, dataclass, field

import msgspec

from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.files import Entry, Mode
from git_diffbisect.git.disk import RawFile, RawFiles
from git_diffbisect.git.repository import GitError, Repository, split_nul
from git_diffbisect.git.trees import write_tree

_TITLE = "files before"


@dataclass(frozen=True)
class Backup:
    before: RawFiles
    after: RawFiles


@dataclass(frozen=True)
class _Metadata:
    """By path. Version 1 was an array of the first two fields."""

    permissions_before: dict[str, int]
    permissions_after: dict[str, int]
    owners: dict[str, tuple[int, int]] = field(default_factory=dict)
    version: int = 2


def add_entry(repository: Repository, parent: str, tree: str, title: str, note: str = "") -> str:
    """Add an entry and return its commit id. Its second parent's message is the note."""
    message = f"diffbisect: {title}"
    index = repository.commit(f"{parent}^{{tree}}", parent, message=note or f"index on {message}")
    entry = repository.commit(tree, parent, index, message=message)
    repository.run("stash", "store", "--quiet", "--message", message, entry)
    return entry


def save_backup(repository: Repository, backup: Backup, occasion: str) -> str:
    """Return the entry's commit id, which unlike stash@{0} always names the same entry."""
    before, after = (
        {path: file.permissions for path, file in files.items() if file and file.permissions}
        for files in (backup.before, backup.after)
    )
    owners = {path: file.owner for path, file in backup.before.items() if file and file.owner}
    note = json.dumps(asdict(_Metadata(before, after, owners)))
    parent = repository.commit(_store(repository, backup.after), message=f"files after {occasion}")
    tree = _store(repository, backup.before)
    return add_entry(repository, parent, tree, f"{_TITLE} {occasion}", note)


def load_backup(repository: Repository, name: str) -> Backup:
    named = repository.resolve(name)
    entry = named and repository.resolve(f"{named}^{{commit}}")
    if not entry or not _message(repository, entry).startswith(f"diffbisect: {_TITLE} "):
        raise Refusal(
            "not-a-backup",
            f"'{name}' is not a stash entry that `git diffbisect revert` saved; "
            f"`git stash list` shows those as 'diffbisect: {_TITLE} ...'.",
        )
    try:
        note = json.loads(_message(repository, f"{entry}^2"))
        if isinstance(note, list):
            note = dict(zip(("permissions_before", "permissions_after"), note, strict=True))
        metadata = msgspec.convert(note, _Metadata)
    except (GitError, ValueError, msgspec.ValidationError) as error:
        raise RuntimeFault(
            "backup-damaged",
            f"The stash entry {entry[:12]} is damaged. Its files may still be there: "
            f"`git show {entry[:12]}:PATH` prints one.",
        ) from error

    def read(commit: str, permissions: dict[str, int]) -> dict[str, RawFile]:
        files = {}
        for record in split_nul(repository.run("ls-tree", "-r", "-z", commit)):
            header, _, path = record.partition("\t")
            mode, _, object_id = header.split()
            data, owner = repository.blob(object_id), metadata.owners.get(path)
            files[path] = RawFile(Mode(int(mode, 8)), data, permissions.get(path), owner)
        return files

    before = read(entry, metadata.permissions_before)
    after = read(f"{entry}^1", metadata.permissions_after)
    absent = dict.fromkeys(sorted(before | after))
    return Backup(absent | before, absent | after)


def _store(repository: Repository, files: RawFiles) -> str:
    entries = [Entry(path, f.mode, repository.write_blob(f.data)) for path, f in files.items() if f]
    return write_tree(repository, entries)


def _message(repository: Repository, commit: str) -> str:
    return repository.text("cat-file", "commit", commit).partition("\n\n")[2]
