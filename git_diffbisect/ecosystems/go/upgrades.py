"""Go modules. go.mod has the versions and go.sum the checksums. A build fetches what it lacks."""

from collections.abc import Collection

from git_diffbisect.ecosystems.formats.items import Item
from git_diffbisect.ecosystems.upgrades import Manager


def _requirement(item: Item, text: str) -> tuple[str, str] | None:
    if item.path != ("require",):
        return None
    module, version = text.split()[-2:]
    return module.strip('"'), version


def _all_checksums(old: str, new: str, reverted: Collection[str]) -> str:
    return "".join(f"{line}\n" for line in sorted({*old.splitlines(), *new.splitlines()}))


MANAGERS = (
    Manager(
        "go",
        ("go.mod",),
        _requirement,
        frozen=lambda manifests: "go mod download",
        lockfile="go.sum",
        draft=_all_checksums,
        # `go mod tidy` would also go by the imports, which differ from probe to probe.
        lock=("env", "GOWORK=off", "go", "list", "-mod=mod", "-m", "all"),
        vendored=("vendor/modules.txt",),
    ),
)
