"""The interface of each ecosystem's `errors.py`: readers of failures in console text."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum, auto

from git_diffbisect.ecosystems import gathered
from git_diffbisect.ecosystems.output import compilers
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.failure.model import Fault

# From lines of output to the faults that they tell of.
Reader = Callable[[Sequence[str], ProjectPaths], Iterable[Fault]]


class Tier(IntEnum):
    """The first tier that finds anything is believed.

    A runner's report quotes stacks and whatever its tests printed, and a script that drives a
    compiler dies of the compiler's error.
    """

    REPORT = auto()
    BUILD = auto()
    CRASH = auto()
    SCRIPT = auto()  # an uncaught error in a language whose scripts often start other programs


def readers(tier: Tier) -> list[Reader]:
    """From `READERS: tuple[tuple[Tier, Reader], ...]`."""
    listed = [*gathered("errors", "READERS"), *gathered("console", "READERS")]
    return [reader for own, reader in [*listed, (Tier.BUILD, compilers.errors)] if own is tier]
