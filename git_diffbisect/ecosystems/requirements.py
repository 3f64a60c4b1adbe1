"""The packages that a manifest asks for, and the same manifest with another one's versions."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from git_diffbisect.ecosystems.formats.items import Item, TextSpan
from git_diffbisect.ecosystems.packages import Manifest, ManifestKind
from git_diffbisect.ecosystems.upgrades import Manager

# Where a requirement stands, its package, and how many before it have the same two.
_Key = tuple[tuple[str, ...], str, int]


@dataclass(frozen=True)
class Requirement:
    package: str
    version: str
    item: Item
    span: TextSpan
    text: str


class Requirements:
    """Raises ValueError if the content does not parse."""

    def __init__(self, manager: Manager, kind: ManifestKind, content: bytes) -> None:
        self._manager, self._kind = manager, kind
        self._manifest = manifest = Manifest(kind, content)
        self.entries: dict[_Key, Requirement] = {}
        seen: Counter[tuple[tuple[str, ...], str]] = Counter()
        for item, following in zip(manifest.entries, [*manifest.entries[1:], None], strict=False):
            span = TextSpan(item.span.start, item.parts[-1].span.end)
            is_scattered = following and following.span.start < span.end
            text = span.of(manifest.text)
            if not is_scattered and (found := manager.requirement(item, text)):
                place = item.path[:-1], found[0]
                self.entries[*place, seen[place]] = Requirement(*found, item, span, text)
                seen[place] += 1

    def of(self, package: str) -> list[Requirement]:
        return [entry for entry in self.entries.values() if entry.package == package]

    def lines(self, package: str) -> range:
        """Those of the package's first requirement, from 0."""
        for entry in self.of(package):
            first = self._manifest.text.count("\n", 0, entry.span.start)
            return range(first, first + entry.text.count("\n") + 1)
        return range(0)

    def like(self, other: "Requirements", packages: Collection[str]) -> bytes:
        """This file with the other's requirements of these packages. No other byte changes.

        One that only one file has is added or removed only in a list that both files have.
        """
        shared = {key[0] for key in self.entries.keys() & other.entries.keys()}
        edits = [
            (entry.span, other.entries[key].text)
            for key, entry in self.entries.items()
            if entry.package in packages and key in other.entries
        ]
        for key, entry in other.entries.items():
            if entry.package in packages and key not in self.entries and key[0] in shared:
                edits.append(self._insertion(other, key))
        edited = Requirements(self._manager, self._kind, self._manifest.replaced(edits))
        return edited._manifest.without(
            [
                entry.item
                for key, entry in edited.entries.items()
                if entry.package in packages and key not in other.entries and key[0] in shared
            ]
        )

    def _insertion(self, other: "Requirements", key: _Key) -> tuple[TextSpan, str]:
        """Put it beside the neighbour that it has in the other file."""
        siblings = [k for k in other.entries if k[0] == key[0] and (k in self.entries or k == key)]
        position, text = siblings.index(key), other.entries[key].text
        neighbour = self.entries[siblings[position - 1 if position else 1]]
        before = self._manifest.text[: neighbour.span.start].rpartition("\n")[2]
        newline = "\r\n" if "\r\n" in self._manifest.text else "\n"
        gap = " " if before.strip() else newline + before
        gap = f",{gap}" if neighbour.item.among else gap
        at = neighbour.span.end if position else neighbour.span.start
        return TextSpan(at, at), gap + text if position else text + gap
