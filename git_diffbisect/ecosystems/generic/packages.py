"""The manifests of Composer and .NET, and the names that any tool gives its lockfile."""

from git_diffbisect.ecosystems.formats.readers import JSON, XML
from git_diffbisect.ecosystems.packages import ManifestKind

MANIFESTS = (
    ManifestKind(
        "composer",
        ("composer.json",),
        JSON,
        (
            "require/*",
            "require-dev/*",
            "conflict/*",
            "provide/*",
            "replace/*",
            "suggest/*",
            "scripts/*",
            "repositories/*",
        ),
    ),
    ManifestKind(
        "dotnet",
        ("*.csproj", "*.fsproj", "*.vbproj", "Directory.*.props", "Directory.*.targets"),
        XML,
        ("**/ItemGroup/*",),
    ),
)
LOCKFILES = ("*.lock", "*.lockfile", "packages.lock.json")
