"""Align base and full on their syntax, so that a piece reverts logic and not layout.

members.py pairs definitions across files, renames.py learns what each variable is now called, and
reverting.py walks each pair down to the statements that differ.
"""

from git_diffbisect.edits.alignment import SyntaxAlignment

__all__ = ["SyntaxAlignment"]
