"""A project at some stage of its reduction."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from git_diffbisect.files import File, Overlay


@dataclass(frozen=True, eq=False)
class Tree:
    source: Mapping[str, File]
    overlay: Overlay  # all that has been done to the source
    digest: int = 0  # equal for equal files, by whatever edits they came about

    @cached_property
    def files(self) -> dict[str, File]:
        return {path: file for path, file in {**self.source, **self.overlay}.items() if file}

    @property
    def name(self) -> str:
        return f"{self.digest:x}"

    @cached_property
    def size(self) -> int:
        """Every step makes this smaller, so a reduction ends."""
        return sum(len(file.data) + 1 for file in self.files.values())

    def edited(self, edits: Overlay) -> "Tree":
        digest = self.digest
        for path, file in edits.items():
            digest ^= _digest(path, self.files.get(path)) ^ _digest(path, file)
        return Tree(self.source, {**self.overlay, **edits}, digest)


@lru_cache(maxsize=2**14)
def _digest(path: str, file: File | None) -> int:
    if file is None:
        return 0
    return int.from_bytes(hashlib.sha256(os.fsencode(path) + b"\0" + file.data).digest()[:16])
