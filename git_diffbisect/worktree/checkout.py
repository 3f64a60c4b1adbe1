"""The files of one commit on disk, turned into one candidate after another."""

import os
import shutil
import stat
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from git_diffbisect.errors import Refusal
from git_diffbisect.files import Entry, File, Mode, Overlay
from git_diffbisect.git import GitError, Repository, join_nul, split_nul
from git_diffbisect.git.disk import spelled
from git_diffbisect.git.scratch import scratch_index
from git_diffbisect.git.status import GitStatus
from git_diffbisect.worktree.disk import let_clock_tick, make_folder, parents, remove, status_of
from git_diffbisect.worktree.job import Project
from git_diffbisect.worktree.process import MARK
from git_diffbisect.worktree.repository import copy_for_probe, is_partial_clone, private_repository
from git_diffbisect.worktree.submodules import users_copy

_Entry = tuple[Mode, str]  # with its object id
_NO_PATTERNS = ("-c", "core.sparseCheckout=false")


class Checkout:
    """Only what differs from the last candidate is written, so builds stay incremental.

    `scratch` is a folder out of a probe's way. Paths are from the root, and include those in
    submodules.
    """

    def __init__(self, project: Project, root: Path, scratch: Path) -> None:
        source, commit = project.repository, project.commit
        self.root = root
        self.files: dict[str, Mode] = {}  # of the present candidate
        self.folders: Counter[str] = Counter()  # with the number of entries below each
        self._source, self._commit, self._scratch = source, commit, scratch
        self._laid: Overlay = {}
        self._ever_held = {".git"}
        self._submodules: dict[str, Checkout] = {}
        self._gitlinks: set[str] = set()  # the submodules' folders, filled in or not
        self._is_ignored: dict[str, bool] = {}
        self._index_has_old_times = False
        self._overlooked: set[str] = set()
        self._status = project.status or GitStatus.committed(source, commit)
        self._head: str | None = self._status.head  # None until the candidate has been committed
        self._users_modes: dict[str, int] = {}
        root.mkdir(parents=True, exist_ok=True)
        self.repository = private_repository(source, root, scratch / "git")
        self._ignores_case = (scratch / "GIT").exists()
        self._folded: set[str] | None = None
        self._full = self._populate()
        self._index: dict[str, _Entry | None] = dict(self._full)
        self._add(self._full)

    def holds(self, path: str) -> bool:
        """Under any spelling, on a disk that ignores case."""
        if not self._ignores_case:
            return path in self.files or path in self.folders
        self._folded = self._folded or set(map(str.casefold, (*self.files, *self.folders)))
        return path.casefold() in self._folded

    def ever_held(self, path: str) -> bool:
        """Whether this path is git's in the present candidate, or was in an earlier one."""
        return path in self._ever_held

    @property
    def differences(self) -> set[str]:
        """The paths at which the candidate may differ from full."""
        paths = set(self._laid) | self._filtered_anew(self._laid)
        if moved := self.moved_submodules:
            paths.update(path for path in self._ever_held if path.startswith(moved))
        return paths

    @property
    def moved_submodules(self) -> tuple[str, ...]:
        """The folders, with a slash, of those that differ from full. Each is written as a whole."""
        return tuple(f"{path}/" for path in self._laid if f"{path}/.git" in self._ever_held)

    def lay(
        self, overlay: Overlay, damaged: Collection[str] = (), staying: Container[str] = ()
    ) -> set[str]:
        """Write this candidate, and return the paths that were written or removed.

        `damaged` are paths that a probe changed. A folder that the candidate leaves empty is
        removed with all in it, unless it is among those `staying`.
        """
        make_folder(self.root)
        for folder in sorted(path for path in damaged if path in self.folders):
            make_folder(self.root / folder)
            self._take_users_mode(folder, None)
        changed = {
            path
            for path in overlay.keys() | self._laid.keys()
            if overlay.get(path, ...) != self._laid.get(path, ...)
        }
        self._laid = overlay
        own = {path for path in damaged if path in self.files} | self._filtered_anew(changed)
        replaced = set()
        for folder, submodule in self._submodules.items():
            inner = _below(folder, damaged)
            own = {path for path in own if not path.startswith(f"{folder}/")}
            if inner and folder not in changed:
                replaced |= {f"{folder}/{path}" for path in submodule.lay({}, inner)}
        if own | changed:
            replaced |= self._take_out(own | changed, staying)
            let_clock_tick(self._scratch / "clock")  # a build must see the sources as newer
            replaced |= self._write(own | changed)
        if changed:
            self._head = None if overlay.keys() - self._status.in_head.keys() else self._status.head
        if any(os.path.basename(path) == ".gitignore" for path in changed):
            self._is_ignored.clear()
        return replaced

    def set_times(self, times: Mapping[str, int | None]) -> None:
        """Give files these times of modification, in nanoseconds. None means now."""
        for path, time in times.items():
            if time is None:
                os.utime(self.root / path, follow_symlinks=False)
            else:
                os.utime(self.root / path, ns=(time, time), follow_symlinks=False)
        self._note_new_times(times)

    def _note_new_times(self, paths: Collection[str]) -> None:
        self._index_has_old_times |= bool(paths)
        for folder, submodule in self._submodules.items():
            submodule._note_new_times(_below(folder, paths))

    def overlook(self, paths: Collection[str]) -> None:
        """Have git take these files for unmodified, although we have changed them."""
        own = [path for path in paths if self._submodules.keys().isdisjoint(parents(path))]
        self._overlooked.update(own)
        if own:
            self.repository.run(*_marking("--assume-unchanged"), stdin=join_nul(own))

    def offer_git(self) -> None:
        """Give the tree a new `.git`, as it would be had the user made this candidate.

        What they committed, staged or left untracked of full is so of the candidate.
        """
        git, status = self.repository, self._status
        if self._index_has_old_times:  # or plumbing commands would take the files for modified
            git.succeeds("update-index", "-q", "--ignore-submodules", "--refresh")
            self._index_has_old_times = False
        self._head = self._head or self._amended()
        offered = copy_for_probe(git, self._head, status.branch)
        # A file that was added and then edited leaves the index with its hunk.
        gone = {p for p, entry in status.in_head.items() if not entry and not self._index.get(p)}
        self._put_back(offered, {**status.in_index, **dict.fromkeys(gone)}, {})
        if status.hidden:
            offered.succeeds(*_marking("--assume-unchanged"), stdin=join_nul(status.hidden))
        # Or the command's own `git reset --hard` would lead a link back to the user's files.
        links = (p for p in self._overlooked if self.files.get(p) is Mode.SYMLINK and p not in gone)
        if tracked := [path for path in links if status.in_index.get(path, True)]:
            offered.succeeds(*_marking("--skip-worktree"), stdin=join_nul(tracked))
        for submodule in self._submodules.values():
            submodule.offer_git()

    def _amended(self) -> str:
        """HEAD, with the candidate's version of the files that have no uncommitted change."""
        git, head = self.repository, self._status.head
        with scratch_index() as env:
            shutil.copy2(git.index, env["GIT_INDEX_FILE"])
            self._put_back(git, self._status.in_head, env)
            tree = git.text("write-tree", "--missing-ok", env=env)
        lineage = git.text("rev-parse", f"{head}^@").split()
        return git.commit(tree, *lineage, message="Some of the changes under test")

    def _put_back(
        self, git: Repository, entries: Mapping[str, Entry | None], env: Mapping[str, str]
    ) -> None:
        """Into a copy of our index."""
        wanted = {path: (e.mode, e.object_id) if e else None for path, e in entries.items()}
        if differing := {path: e for path, e in wanted.items() if e != self._index.get(path)}:
            self._update_index(git, differing, env)

    def _update_index(
        self, git: Repository, entries: Mapping[str, _Entry | None], env: Mapping[str, str]
    ) -> None:
        records = [f"0 {'0' * len(self._commit)}\t{p}\0" for p, e in entries.items() if not e]
        records += [f"{e[0]:o} {e[1]}\t{path}\0" for path, e in entries.items() if e]
        request = os.fsencode("".join(records))
        git.run(*_NO_PATTERNS, "update-index", "-z", "--index-info", stdin=request, env=env)

    def ignored_among(self, paths: Collection[str]) -> set[str]:
        """By the candidate's rules. The path of a folder must end in a slash."""
        unknown = {path for path in paths if path not in self._is_ignored}
        for folder, submodule in self._submodules.items():
            inner = [path for path in _below(folder, unknown) if path]
            ignored = submodule.ignored_among(inner)
            self._is_ignored |= {f"{folder}/{path}": path in ignored for path in inner}
        if unknown := unknown - self._is_ignored.keys():
            request = os.fsencode("".join(f"./{path}\0" for path in unknown))
            try:
                answer = self.repository.run(
                    "check-ignore", "--no-index", "-z", "--stdin", stdin=request
                )
            except GitError:  # none of them is
                answer = b""
            ignored = set(split_nul(answer))
            self._is_ignored |= {path: f"./{path}" in ignored for path in unknown}
        return {path for path in paths if self._is_ignored[path]}

    def _populate(self) -> dict[str, _Entry]:
        """A sparse checkout is filled in, unless that would mean downloading what it leaves out."""
        env = {MARK: str(self.root)}  # git goes on after we are killed, and must be found then
        if is_partial_clone(self._source):  # what is fetched now need not be fetched again
            env["GIT_OBJECT_DIRECTORY"] = str(self._source.common_dir / "objects")
        (self.repository.git_dir / "HEAD").write_text(f"{self._commit}\n")
        self.repository.run(
            "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD", env=env
        )
        entries = {}
        for record in split_nul(self.repository.run("ls-files", "--stage", "-t", "-z")):
            header, _, path = record.partition("\t")
            tag, mode, name, _ = header.split()
            if tag != "S":
                entries[path] = Mode(int(mode, 8)), name
        return entries

    def _filtered_anew(self, changed: Iterable[str]) -> set[str]:
        """The files whose line endings or filters may be others now."""
        rules = (path for path in changed if os.path.basename(path) == ".gitattributes")
        folders = tuple(path.removesuffix(".gitattributes") for path in rules)
        return {path for path in self.files if path.startswith(folders)} if folders else set()

    def _wanted(self, path: str) -> File | _Entry | None:
        return self._laid[path] if path in self._laid else self._full.get(path)

    def _take_out(self, paths: set[str], staying: Container[str]) -> set[str]:
        gitlinks = {link for path in paths for link in self._gitlinks_at(path)}
        gone = paths & self.files.keys()
        for path in gone | (paths & gitlinks):
            remove(self.root / path)
            if submodule := self._submodules.pop(path, None):
                gone.update(f"{path}/{name}" for name in submodule.files)
        for path in gone:
            del self.files[path]
        self._gitlinks -= gitlinks
        emptied = self._count(gone, gitlinks, -1)
        needed = {folder for path in paths if self._wanted(path) for folder in parents(path)}
        for folder in emptied - needed:
            if folder not in staying and not self.holds(folder):
                remove(self.root / folder)  # an empty folder could be imported as a package
        return gone

    def _gitlinks_at(self, path: str) -> list[str]:
        """If this is a submodule: its folder, and those of the submodules in it."""
        if path not in self._gitlinks:
            return []
        return [link for link in self._gitlinks if f"{link}/".startswith(f"{path}/")]

    def _write(self, paths: set[str]) -> set[str]:
        """Through the index, so that git applies filters, modes and links."""
        wanted = {path: self._wanted(path) for path in paths}
        entries = {path: entry for path, entry in wanted.items() if isinstance(entry, tuple)}
        entries |= self._store({p: file for p, file in wanted.items() if isinstance(file, File)})
        git, marked = self.repository, {MARK: str(self.root)}
        changes = {path: entries.get(path) for path in paths}
        self._update_index(git, changes, marked)
        self._index |= changes
        if entries:
            request = join_nul(entries)
            writing = ("checkout-index", "--force", "--index", "-z", "--stdin")
            git.run(*_NO_PATTERNS, *writing, stdin=request, env=marked)
        return self._add(entries)

    def _store(self, files: Mapping[str, File]) -> dict[str, _Entry]:
        blobs = [path for path, file in files.items() if file.mode is not Mode.SUBMODULE]
        drafts = [self._scratch / f"blob{number}" for number in range(len(blobs))]
        for draft, path in zip(drafts, blobs, strict=True):
            draft.unlink(missing_ok=True)  # ext4 would flush a file that is overwritten
            draft.write_bytes(files[path].data)
        names = {}
        if blobs:
            hashing = ("hash-object", "-w", "--no-filters", "--stdin-paths")
            answer = self.repository.text(*hashing, stdin=b"\n".join(map(bytes, drafts)))
            names = dict(zip(blobs, answer.split(), strict=True))
        return {p: (file.mode, names.get(p) or file.data.decode()) for p, file in files.items()}

    def _add(self, entries: Mapping[str, _Entry]) -> set[str]:
        """Take note of entries that git has written, and fill in the submodules among them."""
        files: dict[str, Mode]
        files = {path: mode for path, (mode, _) in entries.items() if mode is not Mode.SUBMODULE}
        gitlinks = entries.keys() - files.keys()
        for folder in sorted({folder for path in entries for folder in parents(path)}):
            if self._ignores_case and (actual := spelled(self.root, folder)) not in self.folders:
                (self.root / actual).rename(self.root / folder)  # it may be left from a rename
            self._take_users_mode(folder, None)
        for path, mode in files.items():
            if mode is not Mode.SYMLINK:
                self._take_users_mode(path, mode)
        for path in list(gitlinks):
            if submodule := self._add_submodule(path, entries[path][1]):
                files |= {f"{path}/{inner}": mode for inner, mode in submodule.files.items()}
                gitlinks |= {f"{path}/{inner}" for inner in submodule._gitlinks}
        self.files |= files
        self._gitlinks |= gitlinks
        self._ever_held.update(files, (f"{path}/.git" for path in gitlinks))
        self._count(files, gitlinks, 1)
        return set(files)

    def _take_users_mode(self, path: str, mode: Mode | None) -> None:
        """Of permissions, git records only whether a file is executable. A folder has no `mode`."""
        if path not in self._users_modes:
            status = status_of(f"{self._source.root}/{path}")
            self._users_modes[path] = status.st_mode if status else 0
        wanted, ours = self._users_modes[path], status_of(f"{self.root}/{path}")
        if not ours or stat.S_IFMT(wanted) != stat.S_IFMT(ours.st_mode):
            return
        if mode and (wanted ^ mode) & stat.S_IXUSR and not self._is_unseen_by_git(path, mode):
            wanted = wanted | (wanted & 0o444) >> 2 if mode is Mode.EXECUTABLE else wanted & ~0o111
        wanted |= stat.S_IRUSR if mode else stat.S_IRWXU
        if (wanted ^ ours.st_mode) & 0o777:
            os.chmod(f"{self.root}/{path}", wanted & 0o777)
            self._index_has_old_times = True

    def _is_unseen_by_git(self, path: str, mode: Mode) -> bool:
        """Whether the user's git would give their file this mode, whatever is on their disk."""
        return self._fixed_modes is not None and self._fixed_modes.get(path, Mode.REGULAR) == mode

    @cached_property
    def _fixed_modes(self) -> dict[str, int] | None:
        if self._source.text("config", "--bool", "--default=true", "core.fileMode") == "true":
            return None
        records = split_nul(self._source.run("ls-files", "--stage", "-z"))
        return {record.partition("\t")[2]: int(record[:6], 8) for record in records}

    def _count(self, files: Iterable[str], gitlinks: Iterable[str], step: int) -> set[str]:
        """Count entries in or out of their folders, and return the folders that are left empty."""
        entries = (*files, *(f"{path}/.git" for path in gitlinks))
        counts = Counter(folder for path in entries for folder in parents(path))
        self._ever_held.update(counts)
        self._folded = None
        self.folders.update({folder: step * count for folder, count in counts.items()})
        emptied = {folder for folder in counts if not self.folders[folder]}
        for folder in emptied:
            del self.folders[folder]
        return emptied

    def _add_submodule(self, path: str, commit: str) -> "Checkout | None":
        """One that the user never fetched stays an empty folder."""
        theirs = users_copy(self._source, path, commit)
        if theirs is None:
            return None
        if not theirs.resolve(f"{commit}^{{commit}}"):
            raise Refusal(
                "submodule-commit-missing",
                f"The submodule {path} lacks commit {commit[:12]}; run `git fetch` in it.",
            )
        scratch = self._scratch / "modules" / path
        remove(scratch)
        self._submodules[path] = Checkout(Project(theirs, commit), self.root / path, scratch)
        return self._submodules[path]


def _below(folder: str, paths: Iterable[str]) -> list[str]:
    return [path[len(folder) + 1 :] for path in paths if path.startswith(f"{folder}/")]


def _marking(flag: str) -> tuple[str, ...]:
    return "update-index", flag, "-z", "--stdin"
