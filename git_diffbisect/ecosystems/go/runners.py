"""go test: each test binary runs verbosely through a wrapper, which logs what it prints.

A suite is a package's import path. Go does not cache the results of a binary that runs through a
wrapper, so a rerun really runs.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from git_diffbisect.ecosystems import wrappers
from git_diffbisect.ecosystems.command_line import UsersCommand
from git_diffbisect.ecosystems.go import console
from git_diffbisect.ecosystems.go.errors import PANIC
from git_diffbisect.ecosystems.output.sections import matches, sections, until
from git_diffbisect.ecosystems.runners import Plan, Runner
from git_diffbisect.failure.results import Result, Test

_NAME = "go test"
_GOCHECK = re.compile(r"(PASS|FAIL|FAIL EXPECTED|PANIC|MISS|SKIP): \S+:\d+: (\w+\.\w+)")
_GOCHECK_END = re.compile(r"-{70}$|OOPS: ")
_NOT_BUILT = re.compile(r"FAIL\t(\S+) \[(?:build|setup) failed\]")
_NO_TESTS = re.compile(r"\?   \t(\S+)\t\[no test files\]")
_BUILD_HEADING = re.compile(r"# \[?(\S+?)(?:_test|\.test)?(?:[ \]]|$)")
_BUILD_END = re.compile(r"(?:FAIL|ok  |\?   )\t|=== RUN|--- ")
_LONGEST_ARGUMENT = 100_000  # Linux allows 128 KiB


def _prepare(plan: Plan) -> dict[str, str]:
    if not wrappers.has_manifest(plan, "go.mod"):
        return {}
    tests = defaultdict(list)
    for test in plan.focus_of(_NAME):
        tests[test.suite].append(test)
    focus = [f"{package}\t{_selection(own)}" for package, own in tests.items()]
    return wrappers.install(plan, Path(__file__).with_name("injected"), focus)


def _selection(tests: Sequence[Test]) -> str:
    names = [test.selector or test.name for test in tests]
    wider = _pattern([name.partition("/")[0] for name in names])
    return "\t".join([_pattern(names), wider, " ".join(name for name in names if "/" in name)])


def _pattern(names: Sequence[str]) -> str:
    """For -run, which matches each level of a subtest's name by itself."""
    pattern = "|".join("/".join(f"^{re.escape(part)}$" for part in n.split("/")) for n in names)
    return pattern if all(names) and len(pattern.encode()) < _LONGEST_ARGUMENT else "."


def _results(plan: Plan, output: str) -> Iterator[Result]:
    for log in wrappers.logs(plan, "diffbisect-go-exec"):
        # From Go 1.20 on, -json makes the binary mark its own lines with this character.
        package, *lines = (line.replace("\x16", "") for line in wrappers.lines_of(log))
        yield from wrappers.forgiven(log, _package_results(package, lines))
    if any(wrappers.logs(plan, "go")):
        lines = console.without_json(wrappers.lines_of(output))
        yield from _unbuilt_packages(lines)
        # A package with no tests of its own is asked for when it did not compile.
        empty = {Test(_NAME, found[1]) for found in matches(_NO_TESTS, lines)}
        yield from (Result(test, True) for test in plan.focus_of(_NAME) if test in empty)


def _package_results(package: str, lines: Sequence[str]) -> Iterator[Result]:
    last_line = f"FAIL\t{package}"  # the wrapper adds it if the binary failed
    own = [line for line in lines if line != last_line]
    states, printed, last = console.follow(own, is_complete=True)
    failed = {name for name, state in states.items() if state == "FAIL"}
    # Go itself names the test whose own goroutine panicked. After other crashes it names none.
    crash = printed[last][len(until(printed[last], PANIC)) :]
    if last_line in lines and not (crash and last in failed):
        for name in (name for name, state in states.items() if state in ("RUN", "CONT")):
            failed.add(name)
            printed[name] += crash if name != last else []
    failed -= console.parents_of(failed)
    for name, state in states.items():
        test = Test(_NAME, package, name, enclosing=name.partition("/")[0] * ("/" in name))
        inner = list(_gocheck_results(test, printed[name], last_line))
        yield from inner
        if name in failed and (all(r.passed for r in inner) or (crash and name == last)):
            yield Result(test, False, "\n".join([*printed[name], last_line]))
        elif state == "PASS":
            yield Result(test, True)
    if last_line in lines and not failed:  # in init or in TestMain
        yield Result(Test(_NAME, package), False, "\n".join([*printed[last], last_line]))


def _gocheck_results(holder: Test, lines: Sequence[str], last_line: str) -> Iterator[Result]:
    """gocheck runs all its suites in one Go test. A fixture that fails leaves tests as MISS."""
    fixture: Sequence[str] = ()
    for found, body in sections(lines, _GOCHECK, _GOCHECK_END):
        verdict, name = found.groups()
        test = Test(_NAME, holder.suite, name, selector=holder.name)
        if ".Test" not in name:
            fixture = body
        elif verdict in ("PASS", "FAIL EXPECTED"):
            yield Result(test, True)
        elif verdict != "SKIP":
            said = [line for line in (fixture if verdict == "MISS" else body) if line]
            # Indented as Go's own log is, so that one reader serves both.
            said = [" " * (4 if line.endswith(":") else 8) + line for line in said]
            yield Result(test, False, "\n".join([*said, last_line]))


def _unbuilt_packages(lines: Sequence[str]) -> Iterator[Result]:
    errors: dict[str, list[str]] = defaultdict(list)
    for heading, body in sections(lines, _BUILD_HEADING, _BUILD_END):
        errors[heading[1]] += body
    for found in matches(_NOT_BUILT, lines):
        # With no errors of its own, a package suffers from those of one that it imports.
        own = errors.get(found[1]) or [line for body in errors.values() for line in body]
        yield Result(Test(_NAME, found[1]), False, "\n".join(own))


def _command(test: Test, user: UsersCommand) -> list[str]:
    typed = user.starting("go", "test") or ["go", "test", "./..."]
    words = [test.suite if word.endswith("/...") else word for word in typed]
    return [*words, "-run", _pattern([test.selector or test.name])] if test.name else words


RUNNERS = (Runner(_NAME, console.one_test, _prepare, _results, shortest_command=_command),)
