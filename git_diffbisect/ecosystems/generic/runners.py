"""Any runner that prints TAP, or writes TAP or JUnit XML to a file. It cannot be focused."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from git_diffbisect.ecosystems.generic import diagnostics
from git_diffbisect.ecosystems.generic.junit_xml import read_report, reported_cases
from git_diffbisect.ecosystems.generic.tap import perl_exit_codes, tap_results
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.runners import Plan, Runner, all_runners, with_ordinals
from git_diffbisect.failure.model import Fault
from git_diffbisect.failure.results import Result, Test

_NAME = "generic"
# A build copies the data of tests, and some of that data may be old reports.
_DATA_FOLDERS = {"fixtures", "resources", "test-classes", "testdata"}


def _results(plan: Plan, output: str) -> Iterable[Result]:
    """A runner may give both formats, so only the first source that has results is read."""
    if printed := list(tap_results(output, _NAME, "TAP")):
        return printed
    names = plan.written()
    written = [path for path in sorted(names) if _DATA_FOLDERS.isdisjoint(names[path].split("/"))]
    from_tap = [
        r for path in written if path.suffix.lower() == ".tap" for r in _from_tap(path, names[path])
    ]
    return from_tap or [
        r
        for path in written
        if path.suffix.lower() == ".xml"
        for r in with_ordinals(_from_xml(path))
    ]


def _from_tap(path: Path, name: str) -> Iterator[Result]:
    text = read_report(path).decode(errors="replace")
    return tap_results(text, _NAME, name)


def _from_xml(path: Path) -> Iterator[Result]:
    for case in reported_cases(path):
        suite = case.classname or case.suite
        is_qualified = not case.name or case.name.startswith(case.classname)
        name = case.name if is_qualified else f"{case.classname}.{case.name}"
        # Most runners put the values of a parametrised case in brackets.
        enclosing = name.partition("[")[0].strip() if "[" in name else ""
        yield Result(Test(_NAME, suite, name, enclosing=enclosing), case.passed, case.details)


def _read_failure(lines: Sequence[str], paths: ProjectPaths) -> list[Fault]:
    """The language is unknown. The reader that finds the most frames of the project knows it."""

    def own_frames(faults: Sequence[Fault]) -> int:
        return sum(frame.in_project for fault in faults for frame in fault.frames)

    readers = dict.fromkeys(r.read_failure for r in all_runners() if not r.is_fallback)
    return max([[], *(list(read(lines, paths)) for read in readers)], key=own_frames)


RUNNERS = (
    Runner(_NAME, _read_failure, results=_results, failure_codes=perl_exit_codes, is_fallback=True),
    diagnostics.RUNNER,
)
