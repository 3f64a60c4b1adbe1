"""Go keys all that it builds by content, so it needs no help to run the candidate."""

from git_diffbisect.ecosystems.environment import Environment

ENVIRONMENTS = (Environment(caches=(".cache/go-build", ".config/go/telemetry"), builds="go"),)
