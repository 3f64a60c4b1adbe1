"""Read and write the repository's blobs."""

from dulwich.object_format import get_object_format
from dulwich.object_store import DiskObjectStore
from dulwich.objects import ObjectID

from git_diffbisect.diff.regions import Entry
from git_diffbisect.files import File, Mode
from git_diffbisect.git import Repository


class Blobs:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._store = DiskObjectStore(
            repository.common_dir / "objects",
            object_format=get_object_format(repository.text("rev-parse", "--show-object-format")),
        )
        self._read: dict[str, bytes] = {}

    def read(self, entry: Entry) -> bytes:
        if entry.mode is Mode.SUBMODULE:
            return entry.object_id.encode()
        if entry.object_id not in self._read:
            try:
                _, data = self._store.get_raw(ObjectID(entry.object_id.encode()))
            except KeyError:  # a partial clone: git fetches what is missing
                data = self._repository.run("cat-file", "blob", entry.object_id)
            self._read[entry.object_id] = data
        return self._read[entry.object_id]

    def write(self, file: File) -> str:
        if file.mode is Mode.SUBMODULE:
            return file.data.decode()
        return self._repository.text("hash-object", "-w", "--stdin", stdin=file.data)

    def close(self) -> None:
        self._store.close()
