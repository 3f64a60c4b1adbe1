"""Learn which files and lines a run of the command used."""

from git_diffbisect.tracing.trace import Trace

__all__ = ["Trace"]
