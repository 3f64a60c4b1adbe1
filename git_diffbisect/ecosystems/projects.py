"""Find the upgrades in a diff, and give the manifests and lockfile for any mixture of them."""

import codecs
import hashlib
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from git_diffbisect.diff import Sides, Upgrade
from git_diffbisect.ecosystems.packages import is_lockfile, is_named, kind_of
from git_diffbisect.ecosystems.requirements import Requirements
from git_diffbisect.ecosystems.upgrades import Locked, Manager, Versions, all_managers
from git_diffbisect.files import Entry, File, Mode, Overlay
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.git.blobs import Blobs
from git_diffbisect.git.trees import FilePair, changed_files, path_of

# No test is run with the packages that the manifests in these folders name.
_ASIDE = re.compile(r"(^|/)(docs?|examples?|_*fixtures?_*|testdata|node_modules|vendor)/")
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_RANGE = re.compile(r"[<>^~*|]|!=|\.x\b|^latest$")
# The file at the end of a requirement, such as Yarn's `patch:a@1#~/patches/a.patch`.
_PATCH = re.compile(r"(?:^|#(?:~/)?)([^#]+\.(?:patch|diff))$")
_HOST = re.compile(
    r"(?:resolved\"?:?|tarball:|remote:|(?:url|registry|source) =) \S*?://([^/\"\s]+)"
)

Contents = Mapping[str, bytes]  # of files, by path


@dataclass(frozen=True)
class PackageSide:
    """A project's files on base or on full."""

    contents: Contents  # of the lockfile, and of the manifests that the diff changes
    manifests: Mapping[str, Requirements]
    locked: list[Locked]

    @cached_property
    def versions(self) -> Versions:
        return _versions(self.locked)

    def outermost(self, package: str) -> frozenset[str]:
        return frozenset(e.version for e in self.locked if e.is_outermost and e.name == package)


@dataclass(frozen=True)
class WrittenFiles:
    """What a manager made of each draft. It is on disk, so --resume gives the very same files."""

    folder: Path | None = None  # None: no manager runs

    def of(self, draft: Contents) -> Contents | None:
        if self.folder:
            with suppress(FileNotFoundError, ValueError):
                stored = json.loads((self.folder / key(draft)).read_bytes())
                return {path: text.encode("latin-1") for path, text in stored.items()}
        return None

    def add(self, draft: Contents, files: Contents) -> None:
        assert self.folder
        self.folder.mkdir(exist_ok=True)
        stored = {path: content.decode("latin-1") for path, content in files.items()}
        (self.folder / key(draft)).write_text(json.dumps(stored))


class PackageProject:
    """One lockfile with its manifests, or one folder's manifests where there is no lockfile."""

    def __init__(
        self,
        manager: Manager,
        root: str,
        changed: Mapping[str, tuple[Entry, Entry]],
        lockfile: tuple[Entry, Entry] | None,
        read: Callable[[Entry], bytes],
        diff: Mapping[str, FilePair],
    ) -> None:
        self.manager, self.root = manager, root
        self.lock_path = lockfile[0].path if lockfile else ""
        self.manifests = sorted(changed.keys() - {self.lock_path})
        self.own_manifests = [posixpath.relpath(path, root or ".") for path in self.manifests]
        self._entries = {**changed, **({self.lock_path: lockfile} if lockfile else {})}
        self.changed = changed
        self.written = WrittenFiles()
        self._old, self._new = (
            self._side({path: read(pair[side]) for path, pair in self._entries.items()})
            for side in (0, 1)
        )
        self.upgrades = dict(self._upgrades())
        self.names = {upgrade.package for upgrade in self.upgrades}
        # A package's patch fits only one of its versions, so it goes back with the package.
        patches = [(name, diff[p]) for name in self.names for p in self._patches(name) if p in diff]
        self.carried = {path_of(*pair): pair[1] for _, pair in patches}
        self._old_patches = [
            (name, path_of(old, new), File(old.mode, read(old)) if old else None)
            for name, (old, new) in patches
        ]
        self.sides = {"the base": self._old.contents, "the failing side": self._new.contents}
        self.upgraded = cache(self._upgraded)
        self._draft = cache(self._drafted)

    def packages(self, upgrades: Iterable[Upgrade]) -> frozenset[str]:
        """The names of those upgrades that are this project's."""
        return frozenset(upgrade.package for upgrade in upgrades if upgrade in self.upgrades)

    def files(self, reverted: Collection[Upgrade], others: Overlay) -> Overlay:
        packages = self.packages(reverted)
        if not packages and others.keys().isdisjoint(self.manifests):
            return {}
        draft = self.draft(packages, others)
        patches = {path: file for name, path, file in self._old_patches if name in packages}
        return {**patches, **self.as_overlay(self.written.of(draft) or draft, others)}

    def as_overlay(self, contents: Contents, others: Overlay) -> Overlay:
        return {
            path: File((others.get(path) or self._entries[path][1]).mode, content)
            for path, content in contents.items()
        }

    def draft(self, reverted: frozenset[str], others: Overlay) -> Contents:
        """Each file with the old entries of these packages. The manager may not accept them."""
        edited = (others.get(path) for path in self.manifests)
        return self._draft(reverted, tuple(file and file.data for file in edited))

    def side_with(self, contents: Contents) -> str | None:
        """The side that has just these files, in the words of a message."""
        return next((name for name, files in self.sides.items() if files == contents), None)

    def lockfiles(self, contents: Contents) -> tuple[str, str]:
        """The text of the one among these files, and of full's."""
        own, full = (files.get(self.lock_path, b"") for files in (contents, self._new.contents))
        return _text(own), _text(full)

    def left_behind(self, contents: Contents, installed: Versions) -> list[str]:
        """The upgraded packages that are installed at one side's version, but not as asked here."""
        old, new, none = self._old.versions, self._new.versions, frozenset[str]()
        with suppress(*_UNREADABLE):
            return sorted(
                name
                for name, asked in self._side(contents).versions.items()
                if name in self.names and not any(map(_RANGE.search, asked))
                if (found := installed.get(name, none)).isdisjoint(asked)
                if found & (old.get(name, none) | new.get(name, none))
            )
        return []

    def needs_locking(self, draft: Contents) -> bool:
        return bool(self.manager.lock) and not self.side_with(draft)

    def strays(self, contents: Contents) -> set[str]:
        """The packages of either side that these files have at no version of either."""
        old, new, none = self._old.versions, self._new.versions, frozenset[str]()
        return {
            name
            for name, versions in self._side(contents).versions.items()
            if (known := old.get(name, none) | new.get(name, none)) and known.isdisjoint(versions)
        }

    def foreign_hosts(self, contents: Contents) -> set[str]:
        old, new, now = (
            set(_HOST.findall(_text(files[self.lock_path])))
            for files in (self._old.contents, self._new.contents, contents)
        )
        return now - old - new

    def as_on_full(self, contents: Contents) -> set[str]:
        """The upgraded packages that stay as they are if full gets these files."""
        with suppress(*_UNREADABLE):
            return self._unmoved(self._new, contents)
        return set()

    def made_in(self, contents: Contents) -> set[Upgrade]:
        with suppress(*_UNREADABLE):
            unmoved = self._unmoved(self._old, contents)
            return {upgrade for upgrade in self.upgrades if upgrade.package not in unmoved}
        return set()

    def in_own_style(self, path: str, content: bytes) -> bytes:
        """What a tool wrote, with the line endings and the BOM that the file has in full."""
        model = self._new.contents[path]
        content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        content = content.replace(b"\n", b"\r\n") if b"\r\n" in model else content
        return codecs.BOM_UTF8 * model.startswith(codecs.BOM_UTF8) + content

    def requirers(self, packages: Collection[str]) -> set[str]:
        """The packages that need one of these, on either side."""
        entries = (*self._old.locked, *self._new.locked)
        return {e.name for e in entries if e.version and not e.needs.isdisjoint(packages)}

    def ranges(self) -> list[Upgrade]:
        """The upgrades of which no file says what version base had."""
        return [upgrade for upgrade in self.upgrades if _RANGE.search(upgrade.old or "")]

    def _unmoved(self, side: PackageSide, contents: Contents) -> set[str]:
        versions = self._side({**side.contents, **contents}).versions
        return {name for name in self.names if versions.get(name) == side.versions.get(name)}

    def _side(self, contents: Contents) -> PackageSide:
        manifests = {path: self._parsed(path, contents[path]) for path in self.manifests}
        if read := self.manager.read:
            return PackageSide(contents, manifests, list(read(_text(contents[self.lock_path]))))
        asked = [entry for manifest in manifests.values() for entry in manifest.entries.values()]
        pins = [entry for entry in asked if not _RANGE.search(entry.version)]
        pinned = {entry.package for entry in pins}  # as by requirements.txt for requirements.in
        deciding = pins + [entry for entry in asked if entry.package not in pinned]
        return PackageSide(contents, manifests, [Locked(e.package, e.version) for e in deciding])

    def _parsed(self, path: str, content: bytes) -> Requirements:
        return Requirements(self.manager, kind_of(path), content)

    def _upgrades(self) -> Iterator[tuple[Upgrade, tuple[range, range]]]:
        old, new = self._old.versions, self._new.versions
        sides = self._old, self._new
        direct = {name for s in sides for e in s.locked if not e.version for name in e.needs}
        for name in sorted(old.keys() | new.keys()):
            before, after = old.get(name, frozenset()), new.get(name, frozenset())
            if before == after:
                continue
            outer = [side.outermost(name) for side in sides]
            if all(outer) and outer[0] != outer[1]:
                before, after = outer
            if before - after and after - before:  # copies that stay are not worth naming
                before, after = before - after, after - before
            versions = (", ".join(sorted(each)) or None for each in (before, after))
            if path := self._manifest_of(name):
                lines = self._old.manifests[path].lines(name), self._new.manifests[path].lines(name)
                yield Upgrade(name, next(versions), next(versions), path), lines
            elif before and after and self.lock_path in self.changed:
                needed_by = () if name in direct else tuple(sorted(self.requirers([name])))
                upgrade = Upgrade(name, next(versions), next(versions), self.lock_path, needed_by)
                yield upgrade, (range(0), range(0))

    def _manifest_of(self, package: str) -> str | None:
        """The first manifest that asks for the package in another way than it did."""
        for path in self.manifests:
            old, new = (side.manifests[path].of(package) for side in (self._old, self._new))
            if [entry.text for entry in old] != [entry.text for entry in new]:
                return path
        return None

    def _patches(self, package: str) -> list[str]:
        """The paths of the package's patches, if each side has one."""
        old, new = (
            [
                posixpath.normpath(posixpath.join(self.root, found[1]))
                for manifest in side.manifests.values()
                for entry in manifest.of(package)
                if (found := _PATCH.search(entry.version))
            ]
            for side in (self._old, self._new)
        )
        return old + new if old and new else []

    def _upgraded(self, path: str) -> bytes:
        if path == self.lock_path:
            return self._new.contents[path]
        return self._old.manifests[path].like(self._new.manifests[path], self.names)

    def _drafted(self, reverted: frozenset[str], edited: tuple[bytes | None, ...]) -> Contents:
        files = dict(self._new.contents)
        is_all = reverted >= self.names
        for path, content in zip(self.manifests, edited, strict=True):
            files[path] = files[path] if content is None else content
            if is_all and files[path] == self.upgraded(path):
                files[path] = self._old.contents[path]
            elif reverted:
                with suppress(*_UNREADABLE):  # half of its ordinary regions may not parse
                    now = self._parsed(path, files[path])
                    files[path] = now.like(self._old.manifests[path], reverted)
        if self.lock_path and is_all:
            files[self.lock_path] = self._old.contents[self.lock_path]
        elif self.lock_path and reverted:
            old, new = (_text(side.contents[self.lock_path]) for side in (self._old, self._new))
            content = self.manager.draft(old, new, reverted).encode(errors="surrogateescape")
            files[self.lock_path] = self.in_own_style(self.lock_path, content)
        return files


def key(contents: Contents) -> str:
    """A short name for a set of files."""
    digests = [(path, hashlib.sha256(contents[path]).hexdigest()) for path in sorted(contents)]
    return hashlib.sha256(ascii(digests).encode()).hexdigest()[:16]


def find_projects(repository: Repository, sides: Sides) -> list[PackageProject]:
    """Those with an upgrade. Files that cannot be read are left to be searched as text."""
    diff = {path_of(*p): p for p in changed_files(repository, sides.base_tree, sides.full_tree)}
    changed = {
        new.path: (old, new)
        for old, new in diff.values()
        if old and new and {old.mode, new.mode} <= {Mode.REGULAR, Mode.EXECUTABLE}
        if not _ASIDE.search(new.path)
    }

    @cache
    def entries_of_full() -> dict[str, Entry]:
        rows = (
            r.split("\t", 1) for r in split_nul(repository.run("ls-tree", "-rz", sides.full_tree))
        )
        return {p: Entry(p, Mode(int(about[:6], 8)), about.split()[2]) for about, p in rows}

    def unchanged(path: str) -> tuple[Entry, Entry] | None:
        entry = entries_of_full().get(path)
        is_same = entry and repository.resolve(f"{sides.base_tree}:{path}") == entry.object_id
        return (entry, entry) if entry and is_same else None

    projects: list[PackageProject] = []
    with closing(Blobs(repository)) as blobs:
        for manager in all_managers():
            for root, paths in _by_root(manager, changed, entries_of_full).items():
                own = {path: changed[path] for path in paths}
                lock_path = posixpath.join(root, manager.lockfile)
                lockfile = own.get(lock_path) or unchanged(lock_path)
                vendored = (posixpath.join(root, name) for name in manager.vendored)
                is_vendored = any(p.startswith(v) for v in vendored for p in entries_of_full())
                if is_vendored or (manager.lockfile and not lockfile):
                    continue
                with suppress(*_UNREADABLE):
                    project = PackageProject(manager, root, own, lockfile, blobs.read, diff)
                    if project.upgrades and all(map(project.upgraded, own)):
                        projects.append(project)
                        changed = {path: pair for path, pair in changed.items() if path not in own}
    return projects


def unread_files(repository: Repository, sides: Sides, paths: Iterable[str]) -> list[str]:
    """Of these changed files, those that may ask for other packages than are installed."""

    def asked(manager: Manager, path: str, tree: str) -> set[tuple[str, str]] | None:
        with suppress(*_UNREADABLE):
            if blob := repository.resolve(f"{tree}:{path}"):
                content = repository.run("cat-file", "blob", blob)
                entries = Requirements(manager, kind_of(path), content).entries.values()
                return {(entry.package, entry.version) for entry in entries}
        return None

    fetched = [m.lockfile for m in all_managers() if not m.install]
    return sorted(
        path
        for path in paths
        if not (_ASIDE.search(path) or is_named(path, fetched))
        if is_lockfile(path)
        or any(
            asked(manager, path, sides.base_tree) != asked(manager, path, sides.full_tree)
            for manager in all_managers()
            if manager.install and is_named(path, manager.manifests)
        )
    )


def _by_root(
    manager: Manager, changed: Iterable[str], full: Callable[[], Collection[str]]
) -> dict[str, list[str]]:
    """The manager's files, by the nearest folder above them that has its lockfile."""
    roots = defaultdict(list)
    for path in changed:
        if posixpath.basename(path) == manager.lockfile:
            roots[posixpath.dirname(path)].append(path)
        elif is_named(path, manager.manifests):
            fitting = (each for each in all_managers() if is_named(path, each.manifests))
            rivals = [each.lockfile for each in fitting if each.lockfile]
            folders = ["" if f.name == "" else str(f) for f in PurePosixPath(path).parents]
            locks = [(f, n) for f in folders for n in rivals if posixpath.join(f, n) in full()]
            # A pattern such as `requirements/*.txt` starts at the project's folder.
            depth = max(glob.count("/") for glob in manager.manifests if is_named(path, [glob]))
            root = locks[0][0] if locks else folders[depth]
            if (root, manager.lockfile) in locks or not (locks or manager.lockfile):
                roots[root].append(path)
    return roots


def _versions(entries: Iterable[Locked]) -> Versions:
    versions: dict[str, frozenset[str]] = {}
    for entry in entries:
        if entry.version:
            versions[entry.name] = versions.get(entry.name, frozenset()) | {entry.version}
    return versions


def _text(lockfile: bytes) -> str:
    return lockfile.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
