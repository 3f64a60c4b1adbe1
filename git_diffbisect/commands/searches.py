"""Set up the search of a diff: what stays applied, and the hints that guide it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import starmap

from git_diffbisect.commands import keeping
from git_diffbisect.commands.wording import preview
from git_diffbisect.diff import Changes
from git_diffbisect.errors import Refusal
from git_diffbisect.failure import Comparison
from git_diffbisect.failure.results import Test
from git_diffbisect.hints import Hints, Reading
from git_diffbisect.hints.packages import PackageEvidence
from git_diffbisect.history.blame import first_parents, recency
from git_diffbisect.search.guide import Guide, RangeCommit
from git_diffbisect.search.investigation import Investigation
from git_diffbisect.search.lookahead import is_guess
from git_diffbisect.search.model import DiffSearch, Outcome
from git_diffbisect.search.preconditions import Ends
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.search.shortcuts import NO_LADDER, Shortcut, Shortcuts
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace

GuideFor = Callable[[Ends], Guide]
NewSearch = Callable[[Problem, Settings, GuideFor], DiffSearch]


@dataclass(frozen=True)
class Keeping:
    """Which changes stay applied in every probe."""

    named: Subset = EMPTY
    tests: bool = True  # and scripts, as long as base passes with them


class Searches:
    """Makes equal searches of one diff, which share one set of hints."""

    def __init__(
        self,
        changes: Changes,
        keep: Keeping,
        settings: Settings,
        command: Sequence[str] = (),
        reading: Reading = Reading.SIGNATURES,
        coverage: Trace | None = None,
        answers: Mapping[Subset, Outcome] | None = None,
        new_search: NewSearch = Investigation,
        prebuilt: frozenset[str] = frozenset(),
        recorded: Sequence[Test] = (),
    ) -> None:
        self._new_search = new_search
        if keep.named == changes.everything:
            raise Refusal(
                "empty-diff", "--keep covers every change, so there is nothing left to search."
            )
        tests = keeping.changed_tests(changes)
        scripts = keeping.changed_scripts(changes, command)
        choices = [tests | scripts, scripts, tests, EMPTY] if keep.tests else [EMPTY]
        if keep.tests and (local := keeping.regions_in(changes, changes.sides.hidden_edits)):
            choices = [*(local | choice for choice in choices), *choices]
        keepable = dict.fromkeys(keep.named | choice for choice in choices)
        keepable.pop(changes.everything, None)
        compare = cache(Comparison(changes.changed_paths))
        self.problem = Problem(
            changes.everything,
            tuple(keepable),
            tests,
            scripts,
            answers or {},
            compare,
            tuple(recorded),
            cache(partial(preview, changes)),
            prebuilt,
        )
        self._settings, self._reading = settings, reading

        history = cache(lambda: list(starmap(RangeCommit, first_parents(changes))))

        @cache
        def guide_for(
            effective: Subset, is_installing: bool, reading: Reading, ends: Ends
        ) -> Guide:
            if any(map(is_guess, (ends.base, *ends.failures))):
                return Guide()  # looking ahead stops here, and hints are dear
            packages = PackageEvidence(changes, effective, is_installing, ends.full_trace)
            # Only a command can try a commit, and no package manager is run for one.
            past = history if command and not (effective or changes.sides.parents) else tuple
            return Hints(
                changes, ends, tests, scripts, reading, coverage, recency(changes), packages, past
            )

        self.guide_for = guide_for

    def investigation(
        self,
        shortcuts: Shortcuts = NO_LADDER,
        effective: Subset = EMPTY,
        is_installing: bool = False,
    ) -> DiffSearch:
        """`effective` holds the upgrades whose reverting changes what the test runs."""
        reading = Reading.CLUES_ONLY if shortcuts.gave_up(Shortcut.SIGNATURES) else self._reading
        guide_for = partial(self.guide_for, effective, is_installing, reading)
        settings = replace(self._settings, shortcuts=shortcuts)
        return self._new_search(self.problem, settings, guide_for)
