"""The interface of each ecosystem's `coverage.py`: learn which files and lines a run used.

As with runners, nothing tells which language is behind a command. So every tracer is prepared for
a traced probe, through the environment, and most stay unused.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from git_diffbisect.ecosystems import gathered
from git_diffbisect.trace import Trace

# Names `Recording.folder` to code that runs inside the command. Such code finds the wanted paths
# there in the file `wanted`, separated by NULs, and appends records to a log of its own:
#   used 0 PATH\0     The file was loaded or opened.
#   line N PATH\0     That line ran. Line 0 only says that the lines of this file are recorded.
#   import N PATH\0   It ran while a module was being imported.
#   package 0 NAME\0  An installed package was loaded.
FOLDER_VARIABLE = "DIFFBISECT_TRACE"
MARKS_VARIABLE = "DIFFBISECT_MARKS"  # names the folder in which marks.py's marks leave entries
_RECORD = re.compile(r"(used|line|import|package) (\d+) ([^\0]+)\0")


@dataclass(frozen=True)
class Recording:
    """One traced run of the command, as a tracer is told of it."""

    root: Path  # of the candidate, as the command sees it
    folder: Path  # not yet made, and writable by the command
    wanted: frozenset[str]  # the paths whose lines are of interest
    env: Mapping[str, str]  # what the command would get, with what other tracers have added

    def read_log(self, name: str) -> Trace:
        """What the records in one log say. It is for the tracer to add which files it watched."""
        log = self.folder / name
        if self.folder.is_symlink() or log.is_symlink() or not log.is_file():
            return Trace()
        facts: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for kind, line, path in _RECORD.findall(os.fsdecode(log.read_bytes())):
            facts[kind][path].add(int(line))
        called, imported = facts["line"], facts["import"]
        paths = called.keys() | imported.keys()
        return Trace(
            frozenset(facts["used"].keys() | paths),
            lines={path: frozenset((called[path] | imported[path]) - {0}) for path in paths},
            import_lines={path: frozenset(imported[path] - called[path]) for path in paths},
            packages=frozenset(facts["package"]),
        )


@dataclass(frozen=True)
class Tracer:
    # Afterwards: what this language's code was seen to do.
    read: Callable[[Recording], Trace]
    # Writes what the tracer needs into the recording's folder, and returns the variables to set.
    prepare: Callable[[Recording], Mapping[str, str]] = lambda recording: {}


def all_tracers() -> Iterable[Tracer]:
    """From `TRACERS: tuple[Tracer, ...]`."""
    return gathered("coverage", "TRACERS")


def prepare(recording: Recording) -> dict[str, str]:
    """The variables to add to the command's environment."""
    recording.folder.mkdir()
    (recording.folder / "wanted").write_bytes(os.fsencode("\0".join(recording.wanted)))
    marks = recording.folder / "marks"
    marks.mkdir()
    added = {FOLDER_VARIABLE: str(recording.folder), MARKS_VARIABLE: str(marks)}
    for tracer in all_tracers():
        added |= tracer.prepare(replace(recording, env={**recording.env, **added}))
    return added


def collect(recording: Recording) -> Trace | None:
    """None unless a tracer saw some of the project's own code run."""
    trace = Trace.union([tracer.read(recording) for tracer in all_tracers()])
    marks = frozenset(path.name for path in recording.folder.glob("marks/*"))
    return replace(trace, marks=marks) if trace.watched_suffixes or marks else None
