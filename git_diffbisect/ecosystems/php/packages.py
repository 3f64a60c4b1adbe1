"""The manifest of Composer."""

from git_diffbisect.ecosystems.formats.readers import JSON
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
)
