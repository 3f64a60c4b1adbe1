"""Read and write the repository's blobs."""

from functools import cached_property

from dulwich.object_format import get_object_format
from dulwich.object_store import DiskObjectStore
from dulwich.objects import ObjectID

from git_diffbisect.files import Entry, Mode
from git_diffbisect.git.repository import Repository


class Blobs:
    """Reads with dulwich, since a diff may have thousands of files, and keeps what it has read."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._object_format = repository.text("rev-parse", "--show-object-format")
        self._read: dict[str, bytes] = {}

    def read(self, entry: Entry) -> bytes:
        if entry.mode is Mode.SUBMODULE:
            return entry.object_id.encode()
        if entry.object_id not in self._read:
            try:
                _, data = self._store.get_raw(ObjectID(entry.object_id.encode()))
            except Exception:
                # git fetches what a partial clone lacks, and reads formats newer than dulwich,
                # for which dulwich raises errors of many types.
                data = self._repository.blob(entry.object_id)
            self._read[entry.object_id] = data
        return self._read[entry.object_id]

    def close(self) -> None:
        if "_store" in vars(self):
            self._store.close()

    @cached_property
    def _store(self) -> DiskObjectStore:
        return _PackByPack(
            self._repository.common_dir / "objects",
            object_format=get_object_format(self._object_format),
        )


class _PackByPack(DiskObjectStore):
    def get_midx(self) -> None:
        """Do without the multi-pack-index, whose version 2 would send every read to git."""
