"""The stash entry in which `revert` saves the files that it is about to replace.

Its tree holds just those files, raw, and its first parent holds what replaced them. So its diff
puts them back. Permissions that a tree cannot hold are JSON in the second parent's message.
"""

import json
from dataclasses import dataclass

from git_diffbisect.errors import Refusal
from git_diffbisect.files import Entry, Mode
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.git.scratch import scratch_index
from git_diffbisect.report.disk import add_to_index
from git_diffbisect.report.raw import RawFile, RawFiles
from git_diffbisect.report.stash import add_entry

_TITLE = "files before"


@dataclass(frozen=True)
class Backup:
    before: RawFiles
    after: RawFiles


def save_backup(repository: Repository, backup: Backup, occasion: str) -> str:
    """Returns the entry's commit id, which unlike stash@{0} always names the same entry."""
    permissions = [
        {path: file.permissions for path, file in files.items() if file and file.permissions}
        for files in (backup.before, backup.after)
    ]
    parent = repository.commit(_store(repository, backup.after), message=f"files after {occasion}")
    tree = _store(repository, backup.before)
    return add_entry(repository, parent, tree, f"{_TITLE} {occasion}", json.dumps(permissions))


def load_backup(repository: Repository, name: str) -> Backup:
    named = repository.resolve(name)
    entry = named and repository.resolve(f"{named}^{{commit}}")
    if not entry or not _message(repository, entry).startswith(f"diffbisect: {_TITLE} "):
        raise Refusal(
            "not-a-backup",
            f"'{name}' is not a stash entry that `git diffbisect revert` saved; "
            f"`git stash list` shows those as 'diffbisect: {_TITLE} ...'.",
        )
    permissions = json.loads(_message(repository, f"{entry}^2"))
    before = _read(repository, entry, permissions[0])
    after = _read(repository, f"{entry}^1", permissions[1])
    absent = dict.fromkeys(sorted(before | after))
    return Backup(absent | before, absent | after)


def _store(repository: Repository, files: RawFiles) -> str:
    hash_raw = ("hash-object", "-w", "--no-filters", "--stdin")
    entries = [
        Entry(path, file.mode, repository.text(*hash_raw, stdin=file.data))
        for path, file in files.items()
        if file
    ]
    with scratch_index() as env:
        add_to_index(repository, entries, env)
        return repository.text("write-tree", env=env)


def _read(repository: Repository, commit: str, permissions: dict[str, int]) -> dict[str, RawFile]:
    files = {}
    for record in split_nul(repository.run("ls-tree", "-r", "-z", commit)):
        header, _, path = record.partition("\t")
        mode, _, object_id = header.split()
        data = repository.run("cat-file", "blob", object_id)
        files[path] = RawFile(Mode(int(mode, 8)), data, permissions.get(path))
    return files


def _message(repository: Repository, commit: str) -> str:
    return repository.text("cat-file", "commit", commit).partition("\n\n")[2]
