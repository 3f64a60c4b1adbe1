"""`triage`: sort the failing tests in at most six runs, and search nothing."""

from dataclasses import replace

from git_diffbisect.commands.questions.question import Question
from git_diffbisect.commands.searches import GuideFor
from git_diffbisect.diff import Changes
from git_diffbisect.failure.results import Test
from git_diffbisect.report.asked import Asked
from git_diffbisect.search.criteria import has_all_results, has_result, judged
from git_diffbisect.search.ledger import Ledger, Runs
from git_diffbisect.search.model import (
    Criterion,
    DiffSearch,
    Finding,
    LogEntry,
    Outcome,
    Probe,
    Steps,
    Stop,
    TestGroups,
    Verdict,
)
from git_diffbisect.search.preconditions import (
    BaseDoesNotPassError,
    FullDoesNotFailError,
    base_probe,
    full_probe,
)
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.search.shortcuts import Shortcut

MOST_RUNS = 6
WHOLE_COMMAND = Test("command", "", "the command")  # where the runner does not tell its tests apart


class Triaged(Question):
    asked = Asked.TRIAGE

    def search(
        self, changes: Changes, problem: Problem, settings: Settings, guide_for: GuideFor
    ) -> DiffSearch:
        return _Triage(problem, settings)


class _Triage:
    def __init__(self, problem: Problem, settings: Settings) -> None:
        self._problem, self._settings, self._runs = problem, settings, Runs()
        self._groups = TestGroups()
        self._by_test = False
        self._can_focus = settings.focus

    def steps(self) -> Steps[None]:
        as_typed = Criterion() if self._settings.reads_tests else None
        first = yield from Ledger(self._runs, as_typed).run(full_probe())
        if first.verdict is Verdict.UNRESOLVED:
            raise FullDoesNotFailError(self._runs.log[-1])
        if first.verdict is Verdict.FAIL:
            self._runs.remarks.append(first.advice)
            self._by_test = bool(first.tests and first.tests.failed)
            yield from self._sort((yield from self._steady_failures(first)))

    def finding(self, stop: Stop | None = None) -> Finding:
        return Finding(tests=self._groups, stop=stop)

    def log(self) -> list[LogEntry]:
        return [replace(entry, focused=bool(entry.probe.focus)) for entry in self._runs.log]

    def _steady_failures(self, first: Outcome) -> Steps[list[Test]]:
        """Those that fail twice on full. Ones that an early stop had hidden are among them."""
        failing = first.tests.failed if first.tests and self._by_test else [WHOLE_COMMAND]
        self._can_focus &= self._by_test and not first.stopped_early
        again = yield from self._run(failing, full_probe())
        if self._can_focus and not all(self._fails(test, again) for test in failing):
            self._can_focus = False  # some may fail only after others have run
            alone, again = again, (yield from self._run(failing, full_probe()))
            steady = [test for test in failing if self._fails(test, again)]
            self._can_focus = all(self._fails(test, alone) for test in steady)
        steady = [test for test in failing if self._fails(test, again)]
        self._groups = TestGroups(flaky=tuple(test for test in failing if test not in steady))
        if first.stopped_early and again.tests:
            steady += [test for test in again.tests.failed if test not in failing]
        return steady

    def _sort(self, failing: list[Test]) -> Steps[None]:
        """A test is broken if it passes on base, with its new code or with its old."""
        problem = self._problem
        if not failing:
            return
        kept, bare = (problem.regions - problem.keepable[end] for end in (0, -1))
        base = yield from self._run(failing, base_probe(problem, kept, traced=False))
        broken = [test for test in failing if self._passes(test, base)]
        rest = [test for test in failing if test not in broken]
        if rest and (self._by_test or kept != bare):
            base = yield from self._run_exact(base_probe(problem, bare - problem.scripts, False))
            broken += [test for test in rest if self._passes(test, base)]
        old = [
            t for t in failing if t not in broken and self._fails(t, base) and self._ran(t, base)
        ]
        new = [test for test in failing if test not in broken and test not in old]
        if new and not (self._by_test and has_all_results(base)):
            raise BaseDoesNotPassError(self._runs.log[-1])  # so they cannot be shown to be new
        if broken and len(self._runs.log) < MOST_RUNS:  # a flaky test often passes once on base
            last = yield from self._run(failing, replace(full_probe(), clean=True))
            flaky = [test for test in broken if self._passes(test, last)]
            broken = [test for test in broken if test not in flaky]
            self._groups = replace(self._groups, flaky=(*self._groups.flaky, *flaky))
        self._groups = replace(
            self._groups, broken=tuple(broken), already_failing=tuple(old), never_passed=tuple(new)
        )

    def _run_exact(self, probe: Probe) -> Steps[Outcome]:
        """The whole command on base, with no short cut."""
        in_copy = self._settings.shortcuts.takes(Shortcut.OVERLAYS)
        probe = replace(probe, wants_own_packages=True)
        outcome = yield from self._run([], replace(probe, in_copy=in_copy))
        if in_copy and self._by_test and not has_all_results(outcome):
            return (yield from self._run([], probe))  # a copy has limits of its own
        return outcome

    def _run(self, tests: list[Test], probe: Probe) -> Steps[Outcome]:
        focus = tuple(sorted(tests)) if tests and self._can_focus else None
        criterion = Criterion(focus, forgiving=not focus) if self._by_test else None
        return Ledger(self._runs, criterion).run(probe)

    def _verdict(self, test: Test, outcome: Outcome) -> Verdict:
        return judged(Criterion(tests=(test,)) if self._by_test else None, outcome).verdict

    def _passes(self, test: Test, outcome: Outcome) -> bool:
        return self._verdict(test, outcome) is Verdict.PASS

    def _fails(self, test: Test, outcome: Outcome) -> bool:
        return self._verdict(test, outcome) is Verdict.FAIL

    def _ran(self, test: Test, outcome: Outcome) -> bool:
        return not self._by_test or has_result(test, outcome)
