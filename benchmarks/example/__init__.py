"""The small projects that the README and docs/search.md search."""
