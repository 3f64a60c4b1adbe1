"""The files of one commit on disk, turned into one candidate after another."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator, KeysView, Mapping
from pathlib import Path

from git_diffbisect.files import File, Mode, Overlay
from git_diffbisect.git import GitError, Repository, split_nul
from git_diffbisect.worktree.disk import forget_bytecode, let_clock_tick, parents, remove
from git_diffbisect.worktree.process import MARK
from git_diffbisect.worktree.stamps import Stamps
from git_diffbisect.worktree.submodules import borrow_submodule

_PATHS_PER_CALL = 500
_POINTERS = ("HEAD", "commondir", "gitdir")
_Entry = tuple[Mode, str]  # with its object id


class Checkout:
    """Only what differs from the last candidate is written, so builds stay incremental.

    `tree` is an empty working tree whose HEAD is the commit. `source` is the user's checkout of
    the same repository. `scratch` is out of a probe's way.
    """

    def __init__(self, tree: Repository, source: Repository, scratch: Path) -> None:
        self.guests: set[str] = set()  # not git's, and not to be cleaned away
        self._tree, self._source, self._scratch = tree, source, scratch
        self._laid: Overlay = {}
        self._strays: set[str] = set()  # what probes left and git ignores
        self._submodules: dict[str, Checkout] = {}
        self._stamps = Stamps(tree.root)
        # Candidates' blobs stay out of the user's repository.
        self._own_objects = {"GIT_OBJECT_DIRECTORY": str(scratch / "objects")}
        tree.lend_objects(scratch / "objects")
        self._full = _populate(tree)
        shutil.copy2(tree.index, scratch / "index")
        pointers = [tree.root / ".git", *(tree.git_dir / name for name in _POINTERS)]
        self._pointers = {path: path.read_bytes() for path in pointers if path.is_file()}
        self._record(self._full)
        self._settle()

    def welcome(self, paths: Collection[str]) -> None:
        self.guests.update(paths)
        for folder, submodule in self._submodules.items():
            submodule.welcome(_below(folder, paths))

    def welcome_all(self) -> None:
        """Let all that is in the tree now stay there."""
        new = {path for path in self._stamps.survey()[1] if not path.endswith("__pycache__")}
        self.guests |= new | {folder for path in new for folder in parents(path)}
        for submodule in self._submodules.values():
            submodule.welcome_all()

    @property
    def is_in_place(self) -> bool:
        return self._tree.root.is_dir() and not self._tree.root.is_symlink()

    @property
    def files(self) -> KeysView[str]:
        return self._stamps.files

    def touch(self, paths: Collection[str]) -> None:
        if paths:
            self._stamps.touch(paths)
            let_clock_tick(self._scratch / "clock")

    def holds(self, path: str) -> bool:
        return path in self._stamps

    def lay(self, overlay: Overlay, *, clean: bool = False) -> set[str]:
        """Undo the last probe and write this candidate. Returns the paths that were replaced."""
        damaged, new = self._stamps.survey(thorough=clean)
        damaged -= {path for path, inner in self._submodules.items() if inner.is_in_place}
        self._restore_git()
        changed = {
            path
            for path in overlay.keys() | self._laid.keys()
            if overlay.get(path, ...) != self._laid.get(path, ...)
        }
        replaced = damaged | changed | self._filtered_anew(changed)
        self._laid = overlay
        self._strays |= new
        for path in self._submodules.keys() - replaced:
            self._submodules[path].lay({}, clean=clean)
        self._take_out(replaced)
        let_clock_tick(self._scratch / "clock")  # make and cargo must see the sources as newer
        self._write(replaced)
        self._sweep(clean)  # by the candidate's ignore rules, not by those that a probe left
        self._settle()
        return replaced

    def _filtered_anew(self, changed: set[str]) -> set[str]:
        """The files whose line endings or filters may be others now."""
        rules = (path for path in changed if os.path.basename(path) == ".gitattributes")
        folders = tuple(path.removesuffix(".gitattributes") for path in rules)
        below = {path for path in self.files if path.startswith(folders)} if folders else set()
        return below - self._submodules.keys()

    def _restore_git(self) -> None:
        """A test may have staged or committed, or deleted `.git`."""
        for path, content in self._pointers.items():
            if path.is_symlink() or not path.is_file() or path.read_bytes() != content:
                remove(path)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        pristine, index = self._scratch / "index", self._tree.index
        remove(index.with_suffix(".lock"))
        if not index.exists() or index.stat().st_mtime_ns != pristine.stat().st_mtime_ns:
            shutil.copy2(pristine, index)

    def _sweep(self, ignored_too: bool) -> None:
        root = self._tree.root
        strays = sorted(set(self._not_ours(self._strays)))
        for path in strays:
            if ignored_too or path in self._full or os.path.basename(path) == ".git":
                remove(root / path)
        strays = [path for path in strays if os.path.lexists(root / path)]
        no_index = {"GIT_INDEX_FILE": str(self._scratch / "none")}  # ours is of full, and large
        for start in range(0, len(strays), _PATHS_PER_CALL):
            batch = strays[start : start + _PATHS_PER_CALL]
            try:
                self._tree.run("--literal-pathspecs", "clean", "-ffdq", "--", *batch, env=no_index)
            except GitError:  # it stops at a folder that is read-only
                for path in batch:
                    remove(root / path)
        self._strays = {path for path in strays if os.path.lexists(root / path)}

    def _not_ours(self, paths: Iterable[str]) -> Iterator[str]:
        """A folder that a probe made may since have become the candidate's, or a --link."""
        root = self._tree.root
        for path in paths:
            above = (folder for folder in parents(path) if folder not in self._stamps)
            if path == ".git" or path in self.files or any(f in self.files for f in parents(path)):
                continue
            if path in self._stamps:
                yield from self._not_ours(f"{path}/{name}" for name in os.listdir(root / path))
            elif path not in self.guests and not any((root / f).is_symlink() for f in above):
                yield path

    def _take_out(self, paths: set[str]) -> None:
        root = self._tree.root
        for path in paths:
            self._submodules.pop(path, None)
            if path in self._stamps:
                remove(root / path)
                forget_bytecode(root / path)
        staying = {path for path in paths if self._wanted(path)}
        needed = {str(folder) for path in staying for folder in Path(path).parents}
        for folder in set(self._stamps.discard(paths)) - needed - self.guests:
            remove(root / folder)  # Python would import an empty folder as a package

    def _wanted(self, path: str) -> File | _Entry | None:
        return self._laid[path] if path in self._laid else self._full.get(path)

    def _write(self, paths: set[str]) -> None:
        """Through an index of just these files, so that git applies filters, modes and links."""
        wanted = {path: self._wanted(path) for path in paths}
        entries = {path: entry for path, entry in wanted.items() if isinstance(entry, tuple)}
        entries |= self._store({p: file for p, file in wanted.items() if isinstance(file, File)})
        if entries:
            index = self._scratch / "writing"
            index.unlink(missing_ok=True)
            env = self._own_objects | _marked(self._tree) | {"GIT_INDEX_FILE": str(index)}
            records = "".join(f"{mode:o} {name}\t{p}\0" for p, (mode, name) in entries.items())
            plain = ("-c", "core.sparseCheckout=false")
            self._tree.run(
                *plain, "update-index", "-z", "--index-info", stdin=os.fsencode(records), env=env
            )
            self._tree.run(*plain, "checkout-index", "--all", "--force", env=env)
        self._record(entries)

    def _store(self, files: Mapping[str, File]) -> dict[str, _Entry]:
        blobs = [path for path, file in files.items() if file.mode is not Mode.SUBMODULE]
        drafts = [self._scratch / f"blob{number}" for number in range(len(blobs))]
        for draft, path in zip(drafts, blobs, strict=True):
            draft.unlink(missing_ok=True)  # ext4 would flush a file that is overwritten
            draft.write_bytes(files[path].data)
        names = {}
        if blobs:
            hashing = ("hash-object", "-w", "--no-filters", "--stdin-paths")
            listing = b"\n".join(map(bytes, drafts))
            answer = self._tree.text(*hashing, stdin=listing, env=self._own_objects)
            names = dict(zip(blobs, answer.split(), strict=True))
        return {p: (file.mode, names.get(p) or file.data.decode()) for p, file in files.items()}

    def _record(self, entries: Mapping[str, _Entry]) -> None:
        for path, (mode, commit) in entries.items():
            if mode is Mode.SUBMODULE:
                self._add_submodule(path, commit)
        self._stamps.add(entries)

    def _settle(self) -> None:
        self._stamps.settle()
        let_clock_tick(self._scratch / "clock")

    def _add_submodule(self, path: str, commit: str) -> None:
        scratch = self._scratch / "modules" / path
        remove(scratch)
        if pair := borrow_submodule(self._source, path, commit, self._tree.root, scratch / "git"):
            self._submodules[path] = Checkout(*pair, scratch)
            self._submodules[path].welcome(_below(path, self.guests))


def _populate(tree: Repository) -> dict[str, _Entry]:
    """A sparse checkout is filled in, unless that would mean downloading what it leaves out."""
    is_partial = any((tree.common_dir / "objects/pack").glob("*.promisor"))
    fill_in = () if is_partial else ("-c", "core.sparseCheckout=false")
    reading = ("read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")
    tree.run(*fill_in, *reading, env=_marked(tree))
    entries = {}
    for record in split_nul(tree.run(*fill_in, "ls-files", "--stage", "-t", "-z")):
        header, _, path = record.partition("\t")
        tag, mode, name, _ = header.split()
        if tag != "S":
            entries[path] = Mode(int(mode, 8)), name
    return entries


def _marked(tree: Repository) -> dict[str, str]:
    """git goes on writing after we are killed, so the next run must be able to find it."""
    return {MARK: str(tree.root)}


def _below(folder: str, paths: Collection[str]) -> list[str]:
    return [path[len(folder) + 1 :] for path in paths if path.startswith(f"{folder}/")]
