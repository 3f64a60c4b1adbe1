"""The formats that are understood. A tool is a function from the output's lines to faults."""

from collections.abc import Callable, Iterable, Sequence

from git_diffbisect.failure.model import Fault
from git_diffbisect.failure.paths import ProjectPaths
from git_diffbisect.failure.tools import node, python

Tool = Callable[[Sequence[str], ProjectPaths], Iterable[Fault]]

# The first tier that finds anything is believed: a runner's report quotes stacks and whatever its
# tests printed, and a script that drives a compiler dies of the compiler's error.
TIERS: tuple[tuple[Tool, ...], ...] = ((python.uncaught, node.uncaught),)
