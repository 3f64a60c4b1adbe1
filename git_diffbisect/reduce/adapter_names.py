"""The names for --adapter, kept apart so that the command line loads no parser."""

ADAPTERS: tuple[str, ...] = (
    "python",
    "pipenv",
    "node",
    "composer",
    "ruby",
    "cargo",
    "go",
    "gradle",
    "maven",
    "dotnet",
)
