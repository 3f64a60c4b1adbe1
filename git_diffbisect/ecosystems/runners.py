"""The interface of each ecosystem's `runners.py`: learn each test's result, and run only some.

The user's command is never changed, and nothing tells which runner is behind `npm test` or `make`.
So every runner is prepared for every probe, through the environment, and most stay unused.
"""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

from git_diffbisect.ecosystems import gathered
from git_diffbisect.ecosystems.command_line import UsersCommand
from git_diffbisect.ecosystems.errors import Reader
from git_diffbisect.ecosystems.output.checks import join_checks
from git_diffbisect.failure.results import Focus, Result, Test

# Names `Plan.folder` to code that runs inside a runner. Such code reads `plan.json` there, and
# appends a line of JSON for each test to a file `*.results`:
# the fields of `Test` and of `Result`, in one object. Those that have a default may be left out.
# Failures that have the key `check`, a label or "", are the failed checks of one result.
# The line `{"forgiven": true}` says so of all the failures above it.
FOLDER_VARIABLE = "DIFFBISECT_TESTS"
SHUFFLED = "shuffled"  # a runner that was given `Plan.seed` makes this file in the folder
_FORGIVEN_LINE = b'{"forgiven": true}\n'
_TEST_FIELDS = [field.name for field in fields(Test)]


@dataclass(frozen=True)
class Plan:
    """One run of the command, as a runner is told of it."""

    root: Path  # of the candidate, as the command sees it
    start: Path  # where the command starts
    folder: Path  # empty, and writable by the command
    lasting: Path  # writable too; what is built here of our own code may serve later runs
    env: Mapping[str, str]  # what the command would get, with what other runners have added
    focus: Focus
    # Afterwards: where to read each file that it wrote below the root, with its path from there.
    written: Callable[[], Mapping[Path, str]]
    # A failed test should neither stop the runner nor make it exit with an error. Then every test
    # runs, and so do the command's later steps, whose fate the exit code tells.
    forgiving: bool = False
    seed: int = 1  # for a runner that shuffles its tests, unless the user gave it one
    # The files that differ from full. For a runner that tests only what changed, they have changed.
    reverted: Collection[str] = ()

    def focus_of(self, runner: str) -> list[Test]:
        """Empty if this runner should run all its tests."""
        return [test for test in self.focus or () if test.runner == runner]


@dataclass(frozen=True)
class Runner:
    name: str
    # Reads the `details` of one failed test.
    read_failure: Reader
    # Writes what the runner needs into the plan's folder, and returns the variables to set.
    prepare: Callable[[Plan], Mapping[str, str]] = lambda plan: {}
    # Finds the results in report files or in the output, unless code in the runner writes them.
    results: Callable[[Plan, str], Iterable[Result]] = lambda plan, output: ()
    # The exit codes that are failures, however high, given this output. A runner may exit with its
    # number of failures, and a runtime may report that the code under test used up its memory.
    failure_codes: Callable[[str], Collection[int]] = lambda output: ()
    # A regular expression for its summary of a failed run, and how it is usually started, with {}
    # for a file of tests. These serve where a wrapper keeps our variables from it.
    summary: str = r"(?!)"
    start: str = ""
    # A format that many runners write. It is read only if no runner gave a result.
    is_fallback: bool = False
    # The words of a command that runs only this test or suite, if there is one.
    shortest_command: Callable[[Test, UsersCommand], Sequence[str] | None] = lambda test, user: None


def all_runners() -> tuple[Runner, ...]:
    """From `RUNNERS: tuple[Runner, ...]`."""
    return gathered("runners", "RUNNERS")


def prepare(plan: Plan) -> dict[str, str]:
    """The variables to add to the command's environment."""
    focus = plan.focus and [asdict(test) for test in plan.focus]
    told = {"root": str(plan.root), "focus": focus, "forgiving": plan.forgiving, "seed": plan.seed}
    (plan.folder / "plan.json").write_text(json.dumps(told | {"reverted": sorted(plan.reverted)}))
    added = {FOLDER_VARIABLE: str(plan.folder)}
    for runner in all_runners():
        added |= runner.prepare(replace(plan, env={**plan.env, **added}))
    return added


def collect(plan: Plan, output: str) -> list[Result]:
    """Every result that the run gave. A test that ran more than once may have several."""

    def found_by(*, fallbacks: bool) -> list[Result]:
        runners = (runner for runner in all_runners() if runner.is_fallback == fallbacks)
        return [result for runner in runners for result in runner.results(plan, output)]

    return [*_written_results(plan), *found_by(fallbacks=False)] or found_by(fallbacks=True)


def hidden_runner(output: str) -> Runner | None:
    """The runner that printed this, for a run that gave no results."""
    return next((r for r in all_runners() if re.search(r.summary, output, re.MULTILINE)), None)


def with_ordinals(results: Iterable[Result]) -> Iterator[Result]:
    """Number the twins among the results of one report, which has one result for each test."""
    earlier = Counter[Test]()
    for result in results:
        yield replace(result, test=replace(result.test, ordinal=earlier[result.test]))
        earlier[result.test] += 1


def _written_lines(folder: Path) -> Iterator[tuple[bytes, bool]]:
    """Each line, and whether a later one of its file forgives it."""
    for file in sorted(filter(Path.is_file, folder.glob("*.results"))):
        *forgiven, rest = file.read_bytes().split(_FORGIVEN_LINE)
        yield from ((line, True) for line in b"".join(forgiven).splitlines())
        yield from ((line, False) for line in rest.splitlines())


def _written_results(plan: Plan) -> Iterator[Result]:
    checks = defaultdict[tuple[Test, bool], list[tuple[str, str]]](list)
    for line, is_forgiven in _written_lines(plan.folder):
        with suppress(ValueError, KeyError, TypeError):  # a killed process leaves half a line
            entry = json.loads(line.decode(errors="replace"))
            entry["suite"] = entry["suite"].removeprefix(f"{plan.root}{os.sep}")
            test = Test(**{key: entry[key] for key in _TEST_FIELDS if key in entry})
            passed, details = entry["passed"], entry.get("details", "")
            forgiven = entry.get("forgiven", is_forgiven and not passed)
            if "check" in entry and not passed:
                checks[test, forgiven].append((entry["check"], details))
            else:
                yield Result(test, passed, details, forgiven)
    for (test, forgiven), failed in checks.items():
        yield Result(test, False, join_checks(failed), forgiven)
