"""What a test run reported, and how two such reports compare."""

from git_diffbisect.failure.comparison import Comparison, Likeness
from git_diffbisect.failure.model import Failure, Place

__all__ = ["Comparison", "Failure", "Likeness", "Place"]
