"""Freeze base and full, cut the difference into regions, and give the files of any candidate."""

from git_diffbisect.changes.changes import Changes
from git_diffbisect.changes.regions import FileChange, Kind, Region
from git_diffbisect.changes.sides import Sides, Source, freeze

__all__ = ["Changes", "FileChange", "Kind", "Region", "Sides", "Source", "freeze"]
