"""The manifest of npm, pnpm, Yarn and Bun, and their lockfiles."""

from git_diffbisect.ecosystems.formats.readers import JSON
from git_diffbisect.ecosystems.packages import ManifestKind

MANIFESTS = (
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
        ),
    ),
)
LOCKFILES = ("bun.lockb", "npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml")
INSTALLED = ("node_modules",)
