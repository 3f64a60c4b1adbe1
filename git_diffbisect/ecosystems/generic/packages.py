"""The manifests of .NET, and the names that any tool gives its lockfile."""

from git_diffbisect.ecosystems.formats.readers import XML
from git_diffbisect.ecosystems.packages import ManifestKind

MANIFESTS = (
    ManifestKind(
        "dotnet",
        ("*.csproj", "*.fsproj", "*.vbproj", "Directory.*.props", "Directory.*.targets"),
        XML,
        ("**/ItemGroup/*",),
    ),
)
LOCKFILES = ("*.lock", "*.lockfile", "packages.lock.json")
