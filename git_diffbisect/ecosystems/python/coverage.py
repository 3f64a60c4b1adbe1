"""Which Python ran. injected/_diffbisect_tracer.py records it, and is in every Python's path."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from git_diffbisect.ecosystems.coverage import Recording, Tracer
from git_diffbisect.ecosystems.python.upgrades import normalized
from git_diffbisect.trace import Trace


def _read(recording: Recording) -> Trace:
    trace = recording.read_log("python")
    used = frozenset(path for path in trace.used if "__pycache__/" not in path)
    watched = frozenset(".py" for path in used if path.endswith(".py"))
    return replace(trace, used=used, watched_suffixes=watched, packages=_owners(trace.packages))


def _owners(modules: Collection[str]) -> frozenset[str]:
    """The distributions of these top-level modules, which are given by their paths."""
    names = {os.path.basename(module) for module in modules}
    owners = {name.removesuffix(".py") for name in names}
    for folder in set(map(os.path.dirname, modules)):
        for record in Path(folder).glob("*.dist-info/RECORD"):
            with suppress(OSError):
                if not names.isdisjoint(re.findall(r"(?m)^[^/,]+", record.read_text("latin-1"))):
                    owners.add(record.parent.name.partition("-")[0])
    return frozenset(map(normalized, owners))


TRACERS = (Tracer(_read),)
