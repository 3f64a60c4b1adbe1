"""Freeze base and full, cut the difference into regions, and give the files of any candidate."""

from git_diffbisect.diff.changes import Changes
from git_diffbisect.diff.regions import FileChange, Kind, Region, Upgrade
from git_diffbisect.diff.sides import Sides, Source, freeze

__all__ = ["Changes", "FileChange", "Kind", "Region", "Sides", "Source", "Upgrade", "freeze"]
