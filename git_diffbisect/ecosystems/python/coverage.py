"""Which Python ran. injected/_diffbisect_tracer.py records it, and is in every Python's path."""

from dataclasses import replace

from git_diffbisect.ecosystems.coverage import Recording, Tracer
from git_diffbisect.trace import Trace


def _read(recording: Recording) -> Trace:
    trace = recording.read_log("python")
    used = frozenset(path for path in trace.used if "__pycache__/" not in path)
    watched = frozenset(".py" for path in used if path.endswith(".py"))
    return replace(trace, used=used, watched_suffixes=watched)


TRACERS = (Tracer(_read),)
