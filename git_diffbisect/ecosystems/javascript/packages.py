"""The manifests of npm, pnpm, Yarn and Bun, and their lockfiles."""

import re
from collections.abc import Iterator

from git_diffbisect.ecosystems.formats.items import HASH_COMMENT, Format, Item, TextSpan
from git_diffbisect.ecosystems.formats.readers import JSON
from git_diffbisect.ecosystems.packages import ManifestKind

_YAML_PAIR = re.compile(
    r"""(?m)^(?P<indent>\ *) (?P<quote>["']?) (?P<key>[^\s#"'-][^\r\n]*?) (?P=quote) :(?!\S)
    (?P<value>(?:[ \t]+[^\s#]\S*)*)""",
    re.VERBOSE,
)


def _yaml_pairs(text: str) -> Iterator[Item]:
    """The keys of nested block mappings whose value stands on the same line."""
    keys: dict[int, str] = {}  # by indent
    for pair in _YAML_PAIR.finditer(text):
        indent = len(pair["indent"])
        keys = {depth: key for depth, key in keys.items() if depth < indent} | {indent: pair["key"]}
        if pair["value"]:
            yield Item(tuple(keys.values()), TextSpan(pair.end("indent"), pair.end()))


MANIFESTS = (
    ManifestKind(
        "node",
        ("pnpm-workspace.yaml",),
        Format(_yaml_pairs, HASH_COMMENT),
        ("catalog/*", "catalogs/*/*", "overrides/*", "patchedDependencies/*"),
    ),
    ManifestKind(
        "node",
        ("package.json",),
        JSON,
        (
            "dependencies/*",
            "*Dependencies/*",
            "peerDependenciesMeta/*",
            "scripts/*",
            "workspaces/#",
            "workspaces/*/#",
            "overrides/*",
            "resolutions/*",
            "pnpm/overrides/*",
            "pnpm/patchedDependencies/*",
        ),
    ),
)
LOCKFILES = ("bun.lockb", "npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml")
INSTALLED = ("node_modules",)
