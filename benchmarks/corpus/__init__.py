"""Hunk bisectors, scored on the diffs between published releases. README.md gives the method."""
