"""Read a failing command's output, and tell one failure from another. Pure text work."""

from git_diffbisect.failure.comparison import Comparison, Likeness
from git_diffbisect.failure.model import Failure, Place
from git_diffbisect.failure.reader import FailureReader

__all__ = ["Comparison", "Failure", "FailureReader", "Likeness", "Place"]
