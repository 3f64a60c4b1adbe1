"""The files of one commit on disk, turned into one candidate after another."""

import os
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from git_diffbisect.files import File, Mode, Overlay
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.workspace.disk import forget_bytecode, let_clock_tick, remove
from git_diffbisect.workspace.stamps import Stamps
from git_diffbisect.workspace.submodules import borrow_submodule

_PATHS_PER_CALL = 500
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
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(bytes(tree.common_dir / "objects"))
        self._full = _populate(tree)
        shutil.copy2(tree.index, scratch / "index")
        self._pointers = {p: p.read_bytes() for p in (tree.git_dir / "HEAD", tree.root / ".git")}
        self._record(self._full)

    def welcome(self, paths: Collection[str]) -> None:
        self.guests.update(paths)
        for folder, submodule in self._submodules.items():
            submodule.welcome(_below(folder, paths))

    def welcome_all(self) -> None:
        """Let all that is in the tree now stay there."""
        self.guests |= self._stamps.survey()[1]
        for submodule in self._submodules.values():
            submodule.welcome_all()

    @property
    def is_in_place(self) -> bool:
        return self._tree.root.is_dir() and not self._tree.root.is_symlink()

    def holds(self, path: str) -> bool:
        return path in self._stamps

    def lay(self, overlay: Overlay, *, clean: bool = False) -> set[str]:
        """Undo the last probe and write this candidate. Returns the paths that were replaced."""
        damaged, new = self._stamps.survey()
        damaged -= {path for path, inner in self._submodules.items() if inner.is_in_place}
        self._restore_git()
        self._sweep(new, clean)
        replaced = damaged | {
            path
            for path in overlay.keys() | self._laid.keys()
            if overlay.get(path, ...) != self._laid.get(path, ...)
        }
        self._laid = overlay
        for path in self._submodules.keys() - replaced:
            self._submodules[path].lay({}, clean=clean)
        self._take_out(replaced)
        let_clock_tick(self._scratch / "clock")  # make and cargo must see the sources as newer
        self._write(replaced)
        return replaced

    def _restore_git(self) -> None:
        """A test may have staged or committed, or deleted `.git`."""
        for path, content in self._pointers.items():
            if path.is_symlink() or not path.is_file() or path.read_bytes() != content:
                remove(path)
                path.write_bytes(content)
        pristine, index = self._scratch / "index", self._tree.index
        if not index.exists() or index.stat().st_mtime_ns != pristine.stat().st_mtime_ns:
            shutil.copy2(pristine, index)

    def _sweep(self, new: set[str], ignored_too: bool) -> None:
        candidates = (self._strays | new) - self.guests - {".git"}
        strays = sorted(path for path in candidates if path not in self._stamps)
        clean = ("--literal-pathspecs", "clean", "-ffdq", *["-x"] * ignored_too, "--")
        for path in strays:
            if path in self._full:  # the candidate lacks it, but git would take it for its own
                remove(self._tree.root / path)
        for start in range(0, len(strays), _PATHS_PER_CALL):
            self._tree.run(*clean, *strays[start : start + _PATHS_PER_CALL])
        self._strays = {path for path in strays if os.path.lexists(self._tree.root / path)}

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
            env = self._own_objects | {"GIT_INDEX_FILE": str(index)}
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
        self._stamps.stamp_folders()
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
    tree.run(*fill_in, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")
    entries = {}
    for record in split_nul(tree.run(*fill_in, "ls-files", "--stage", "-t", "-z")):
        header, _, path = record.partition("\t")
        tag, mode, name, _ = header.split()
        if tag != "S":
            entries[path] = Mode(int(mode, 8)), name
    return entries


def _below(folder: str, paths: Collection[str]) -> list[str]:
    return [path[len(folder) + 1 :] for path in paths if path.startswith(f"{folder}/")]
