"""Go keys all that it builds by content, so it needs no help to run the candidate."""

from git_diffbisect.ecosystems.environment import Environment

ENVIRONMENTS = (
    Environment(
        caches=("go-build", "go/pkg/mod", "go/pkg/sumdb", ".config/go/telemetry"), builds="go"
    ),
)
