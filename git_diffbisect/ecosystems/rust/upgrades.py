"""Cargo, which fetches what the lockfile names whenever it builds."""

import tomllib
from collections.abc import Iterator
from functools import partial

from git_diffbisect.ecosystems.formats.items import Item
from git_diffbisect.ecosystems.upgrades import Locked, Manager, draft_of_tables, tables


def _requirement(item: Item, text: str) -> tuple[str, str] | None:
    if not item.path[-2].endswith("dependencies"):
        return None
    renamed = text.partition("package")[2].split('"')
    is_renamed = len(renamed) > 2 and renamed[0].strip() == "="
    return renamed[1] if is_renamed else item.path[-1], text


def _entries(text: str) -> Iterator[Locked]:
    for table in tables(text)[1]:
        package = tomllib.loads(table)["package"][0]
        source = package.get("source")
        commit = source and source.partition("#")[2][:12]
        version = "#".join(filter(None, (package["version"], commit))) if source else ""
        needs = frozenset(need.split()[0] for need in package.get("dependencies", ()))
        yield Locked(package["name"], version, needs, table)


MANAGERS = (
    Manager(
        "cargo",
        ("Cargo.toml",),
        _requirement,
        frozen=lambda manifests: "cargo fetch --locked",
        installs=r"\bcargo\b.* --(locked|frozen)\b",
        lockfile="Cargo.lock",
        read=_entries,
        draft=partial(draft_of_tables, _entries),
        lock=("cargo", "update", "--workspace"),
        vendored=("vendor/",),
    ),
)
