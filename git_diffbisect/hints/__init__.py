"""Weights and links for regions, from syntax, names, execution, failure output and commits.

Hints choose what is tried first. A wrong one costs runs and never changes what is claimed.
"""

from git_diffbisect.hints.hints import Hints, Reading

__all__ = ["Hints", "Reading"]
