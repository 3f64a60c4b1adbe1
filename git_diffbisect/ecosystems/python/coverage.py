"""Read the log of injected/_diffbisect_tracer.py."""

import os
import re
from collections import defaultdict
from pathlib import Path

from git_diffbisect.trace import Trace

_RECORD = re.compile(r"(used|line|import) (\d+) ([^\0]+)\0")


def read_python_log(log: Path) -> Trace:
    facts: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for kind, line, path in _RECORD.findall(os.fsdecode(log.read_bytes())):
        facts[kind][path].add(int(line))
    called, imported = facts["line"], facts["import"]
    paths = called.keys() | imported.keys()
    used = frozenset(path for path in facts["used"] if "__pycache__/" not in path) | paths
    return Trace(
        used,
        lines={path: frozenset(called[path] | imported[path]) for path in paths},
        import_lines={path: frozenset(imported[path] - called[path]) for path in paths},
        watched_suffixes=frozenset(".py" for path in used if path.endswith(".py")),
    )
