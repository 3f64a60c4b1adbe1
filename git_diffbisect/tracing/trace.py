"""What one run was seen to use. Paths start at the root of the project; lines count from 1."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Trace:
    used: frozenset[str] = frozenset()  # loaded or opened
    lines: Mapping[str, frozenset[int]] = field(default_factory=dict)  # only where they are known
    # The part of `lines` that ran only while a module was being imported.
    import_lines: Mapping[str, frozenset[int]] = field(default_factory=dict)
    # File endings for which the tracer would have seen any use, so that absence is evidence.
    watched_suffixes: frozenset[str] = frozenset()
