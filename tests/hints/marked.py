"""A diff in one text: a line that starts with `-` is in base alone, and one with `+` in full alone.

The marks that follow name the line's hunk, as in `+a int x;`. A file whose lines are all on one
side is added or deleted.
"""

import re
from textwrap import dedent

from git_diffbisect.diff import Changes
from git_diffbisect.diff.sides import freeze
from git_diffbisect.git import Repository
from git_diffbisect.hints import Hints, Reading
from git_diffbisect.search.model import Outcome, Verdict
from git_diffbisect.search.preconditions import Ends
from git_diffbisect.subset import EMPTY, Subset

_LINE = re.compile(r"(?:([-+])(\w) )?(.*\n)")


def hints_of(repo, trace=None, failure=None):
    repository = Repository.discover(repo.root)
    changes = Changes(repository, freeze(repository))
    base, full = Outcome(Verdict.PASS, 0, trace=trace), Outcome(Verdict.FAIL, 1, failure=failure)
    ends = Ends(changes.everything, base, (full,), trace)
    return changes, Hints(changes, ends, EMPTY, EMPTY, Reading.SIGNATURES, None)


class Marked:
    def __init__(self, repo, files, trace=None, failure=None):
        lines = {path: _LINE.findall(dedent(text).lstrip("\n")) for path, text in files.items()}
        old, new = (
            {path: [line for line in listed if line[0] != other] for path, listed in lines.items()}
            for other in "+-"
        )
        repo.commit({path: _text(listed) for path, listed in old.items() if listed})
        repo.write({path: _text(listed) or None for path, listed in new.items()})
        self._repo, self._lines = repo, lines
        self.changes, self.hints = hints_of(repo, trace, failure)
        self.marks = []
        for region in self.changes.regions:
            before, after = self.changes.spans(region)
            held = [old[region.path][n] for n in before] + [new[region.path][n] for n in after]
            self.marks.append(next(mark for _, mark, _ in held if mark))

    def subset(self, marks):
        return Subset.of(self.marks.index(mark) for mark in marks)

    def named(self, indexes):
        return "".join(sorted(self.marks[index] for index in indexes))

    @property
    def links(self):
        """`ab` says that once a is reverted, b cannot stay."""
        pairs = ((a, b) for a in self.changes.everything for b in self.hints.dependants(a))
        return " ".join(sorted({self.marks[a] + self.marks[b] for a, b in pairs}))

    def write(self, reverted):
        """Put a candidate in the working tree."""
        for path, listed in self._lines.items():
            kept = [line for line in listed if (line[0] == "-") == (line[1] in set(reverted))]
            self._repo.write({path: _text(kept) or None})

    def is_well_formed(self, marks):
        return self.hints.is_well_formed(self.subset(marks))


def _text(lines):
    return "".join(text for _, _, text in lines)
