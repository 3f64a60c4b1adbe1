"""All that a worker is sent of the project: git objects, and the ignored files that were named."""

import io
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from git_diffbisect.errors import Refusal
from git_diffbisect.files import Mode, Overlay
from git_diffbisect.git import Repository, ignore_pattern, split_nul
from git_diffbisect.text import byte_size
from git_diffbisect.worktree.disk import parents
from git_diffbisect.worktree.ignored import topmost_paths
from git_diffbisect.worktree.job import Project, Recipe
from git_diffbisect.worktree.submodules import checked_out

_MAX_BYTES = 4 * 10**9  # Dask sends a plugin as one msgpack value, whose length has 32 bits
_LINE_ENDINGS = {"core.autocrlf": "false", "core.eol": "native"}  # and git's defaults


@dataclass(frozen=True)
class Pack:
    """One commit and its tree, with no history."""

    location: str  # of its repository, below the project's git folder
    commit: str
    data: bytes

    def unload(self, git_dir: Path) -> None:
        place = git_dir / self.location
        repository = Repository.create(place, place, sha256=len(self.commit) > 40)
        with (place / "shallow").open("a") as shallow:
            print(self.commit, file=shallow)
        repository.run("index-pack", "--stdin", stdin=self.data)


@dataclass(frozen=True)
class Shipment:
    origin: str  # the user's checkout, to which an editable install on the same machine leads
    prefix: str
    recipe: Recipe
    packs: tuple[Pack, ...]  # the project's, then its submodules'
    named: tuple[str, ...]
    archive: bytes
    attributes: bytes  # with `settings`: how this repository turns a blob into a file
    settings: dict[str, str]

    @classmethod
    def of(cls, project: Project, recipe: Recipe, send: tuple[str, ...]) -> "Shipment":
        repository = project.repository
        inside = (path for path in recipe.link if path.partition("/")[0] != "..")
        linked = (path for path in inside if (repository.root / path).exists())
        named = tuple(dict.fromkeys((*send, *linked)))
        attributes = repository.common_dir / "info/attributes"
        shipment = cls(
            origin=str(repository.root),
            prefix=repository.prefix,
            recipe=replace(recipe, link=(), without=(), isolation="copy"),
            named=named,
            archive=_archive(repository, recipe, named),
            packs=tuple(_packs(repository, project.commit, "")),
            attributes=attributes.read_bytes() if attributes.exists() else b"",
            settings={
                name: repository.text("config", f"--default={default}", name)
                for name, default in _LINE_ENDINGS.items()
            },
        )
        if len(shipment.archive) + sum(len(pack.data) for pack in shipment.packs) > _MAX_BYTES:
            raise Refusal(
                "too-much-to-copy",
                f"The project and the files to send come to more than {byte_size(_MAX_BYTES)}, "
                "which Dask cannot send in one message; send fewer, or fetch them with --setup.",
            )
        return shipment

    def unload(self, folder: Path) -> Project:
        root, git_dir = folder / "source" / (Path(self.origin).name or "project"), folder / "git"
        root.mkdir(parents=True)
        for pack in self.packs:
            pack.unload(git_dir)
        repository = Repository(root, git_dir, git_dir, git_dir / "index", self.prefix)
        (git_dir / "info/exclude").write_bytes(b"".join(map(ignore_pattern, self.named)))
        # The worker has no LFS store to fill pointers from.
        (git_dir / "info/attributes").write_bytes(self.attributes + b"\n* -filter\n")
        for name, value in self.settings.items():
            repository.run("config", name, value)
        with tarfile.open(fileobj=io.BytesIO(self.archive)) as tar:
            tar.extraction_filter = getattr(tarfile, "tar_filter", None)  # new in Python 3.11.4
            tar.extractall(root)
        return Project(repository, self.packs[0].commit, origin=Path(self.origin))


def _archive(repository: Repository, recipe: Recipe, named: tuple[str, ...]) -> bytes:
    archive = io.BytesIO()

    def admit(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if not {member.name, *parents(member.name)}.isdisjoint(recipe.without):
            return None
        if archive.tell() + member.size > recipe.max_copy:
            raise Refusal(
                "too-much-to-copy",
                f"The files to send come to more than {byte_size(recipe.max_copy)}; send fewer, "
                "leave a part out with --without PATH, or raise --max-copy.",
            )
        return member

    ignored = set(topmost_paths(repository)) if named else set()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path in named:
            if not (repository.root / path).exists():
                raise Refusal("usage", f"There is no {path} to send; check the path.")
            # A worker would put it back into the candidates that are meant to lack it.
            if ignored.isdisjoint({path, *parents(path)}):
                raise Refusal(
                    "usage", f"Only ignored paths can be sent, and git does not ignore {path}."
                )
            tar.add((repository.root / path).resolve(), path, filter=admit)
    return archive.getvalue()


def packs_for(repository: Repository, overlay: Overlay) -> tuple[Pack, ...]:
    """The other commits at which a candidate has submodules."""
    files = ((path, file) for path, file in overlay.items() if file)
    moved = [(path, file.data.decode()) for path, file in files if file.mode is Mode.SUBMODULE]
    return tuple(_submodule_packs(repository, moved, ""))


def _packs(repository: Repository, commit: str, location: str) -> Iterator[Pack]:
    objects = repository.run("rev-list", "--objects", "--no-walk", "--no-object-names", commit)
    yield Pack(location, commit, repository.run("pack-objects", "-q", "--stdout", stdin=objects))
    records = (r.split(None, 3) for r in split_nul(repository.run("ls-tree", "-r", "-z", commit)))
    links = [(path, name) for _, kind, name, path in records if kind == "commit"]
    yield from _submodule_packs(repository, links, location)


def _submodule_packs(
    repository: Repository, links: Iterable[tuple[str, str]], location: str
) -> Iterator[Pack]:
    for path, commit in links:
        if submodule := dict(checked_out(repository)).get(path):
            yield from _packs(submodule, commit, f"{location}modules/{path}/")
