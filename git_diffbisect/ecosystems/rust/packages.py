"""Cargo's manifest."""

from git_diffbisect.ecosystems.formats.readers import TOML
from git_diffbisect.ecosystems.packages import ManifestKind, under

MANIFESTS = (
    ManifestKind(
        "cargo",
        ("Cargo.toml",),
        TOML,
        (
            *under(("", "target/*/", "workspace/"), "*dependencies/*"),
            "workspace/*members/#",
            "workspace/exclude/#",
            "patch/*/*",
            "features/*",  # an optional dependency cannot go while a feature names it
        ),
    ),
)
