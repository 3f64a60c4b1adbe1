"""cargo test: a wrapper logs its output, with cargo's own account of each binary that it built.

A suite is a package with the flag that selects one target, such as "calc --test sums".
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePath

from git_diffbisect.ecosystems import wrappers
from git_diffbisect.ecosystems.command_line import UsersCommand
from git_diffbisect.ecosystems.output.sections import (
    matches,
    outermost,
    own_sections,
    sections,
    until,
)
from git_diffbisect.ecosystems.runners import Plan, Runner, with_ordinals
from git_diffbisect.ecosystems.rust import console, nextest
from git_diffbisect.ecosystems.rust.errors import HOW_IT_ENDED
from git_diffbisect.failure.results import Result, Test

_NAME = "cargo test"
_WHOLE_TARGET = "*"  # the selector of a test that is a program with no harness
_PACKAGE_ID = re.compile(r"(?:^(?=\S+ )|#(?=.+@)|/(?=[^/#]*#[^@]*$))([\w-]+)")
_TARGET_START = re.compile(r" +(?:Running .*/([\w-]+-[0-9a-f]{16})\b|Doc-tests (\S+)$)")
_ENDED = "cargo has ended"  # the wrapper's line
_NOT_BUILT = re.compile(
    r"error: could not compile `(.+?)` \((lib|bin|test|example|bench)(?: \"(.+?)\")?"
)
_HARNESS_START = re.compile(r"running \d+ tests?$")
_HARNESS_END = re.compile(r"test result: ")
_TEST = re.compile(r"(?:\S.*?)??test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\.(.*)")
_LISTS = re.compile(r"(?:failures|successes):$")
_TEST_OR_LIST = re.compile(f"{_TEST.pattern}|{_LISTS.pattern}")
_DOC_LINE = re.compile(r"(?: -)? \(line (\d+)\)$")
_TARGET_FAILED = re.compile(r".*error: (?:doc)?test failed, to rerun pass")
_BUILD_OPTION_WITH_VALUE = re.compile(r"-F|--(?:features|profile|target|manifest-path)")
_BUILD_OPTION = re.compile(
    rf"(?:{_BUILD_OPTION_WITH_VALUE.pattern}|--(?:all-features|no-default-features|release|offline))"
    r"(?:=|$)"
)


def _prepare(plan: Plan) -> dict[str, str]:
    if not wrappers.has_manifest(plan, "Cargo.toml"):
        return {}
    filters: dict[str, set[str]] = defaultdict(set)
    for test in plan.focus_of(_NAME):
        target = test.suite.partition(" ")[2]
        # rustdoc cuts its arguments at spaces, so a doc test is selected by its item or its file.
        words = (test.selector or test.name).split()[-1 if target == "--doc" else 0 :]
        filters[target].add(words[0] if len(words) == 1 else _WHOLE_TARGET)
    focus = [
        f"{target}\t{'' if _WHOLE_TARGET in names else ' '.join(sorted(names))}"
        for target, names in filters.items()
    ]
    return wrappers.install(plan, Path(__file__).with_name("injected"), focus)


def _results(plan: Plan, output: str) -> Iterator[Result]:
    for log in wrappers.logs(plan, "cargo"):
        lines = wrappers.lines_of(log)
        suites = _suites(lines)
        starts = {
            at: suite
            for at, line in enumerate(lines)
            if (found := _TARGET_START.match(line)) and (suite := suites.get(found[1] or found[2]))
        }
        # The first line is the target of a focused run.
        asked = {t.suite for t in plan.focus_of(_NAME) if t.suite.partition(" ")[2] == lines[0]}
        results = list(_unbuilt_targets(lines[1 : min(starts, default=len(lines))], asked))
        for start, stop in pairwise([*starts, len(lines)]):
            ended = stop in starts or _ENDED in lines[start:stop]
            body = until(lines[start + 1 : stop], re.compile(_ENDED))
            runs_again = any(at > start and suite == starts[start] for at, suite in starts.items())
            results += _target_results(starts[start], body, ended, runs_again)
        # A library with no tests of its own is asked for when it did not compile.
        loaded = {Test(_NAME, suite) for suite in starts.values()}
        results += [Result(t, True) for t in plan.focus_of(_NAME) if t in loaded]
        yield from wrappers.forgiven(log, _merged(results))


def _suites(lines: Sequence[str]) -> dict[str, str]:
    """The suite of each test binary by its file's name, and of doc tests by their library's."""
    suites = {}
    for line in lines:
        if line.startswith('{"reason":"compiler-artifact"'):
            with suppress(ValueError, LookupError):  # a killed run leaves half a line
                built = json.loads(line)
                package = _PACKAGE_ID.findall(built["package_id"])[0]
                kind, name = built["target"]["kind"][0], built["target"]["name"]
                if built["executable"]:
                    suites[PurePath(built["executable"]).name] = _suite(package, kind, name)
                elif "path+" in built["package_id"] or name not in suites:
                    suites[name] = f"{package} --doc"
    return suites


def _suite(package: str, kind: str, name: str) -> str:
    is_named = kind in ("bin", "test", "example", "bench")
    return f"{package} --{kind} {name}" if is_named else f"{package} --lib"


def _unbuilt_targets(lines: Sequence[str], asked: set[str]) -> Iterator[Result]:
    """Cargo names the target that has the errors. They also keep those `asked` for from running."""
    errors = "\n".join(line for line in lines if not line.startswith("{"))
    if named := {_suite(*found.groups()) for found in matches(_NOT_BUILT, lines)}:
        yield from (Result(Test(_NAME, suite), False, errors) for suite in sorted(asked or named))


def _target_results(
    suite: str, lines: Sequence[str], ended: bool, runs_again: bool
) -> Iterator[Result]:
    # Above the harness's last line, such an error is that of a cargo which a test started.
    failed = bool(matches(_TARGET_FAILED, until(lines[::-1], _HARNESS_END)))
    last_words = [*until(lines, _TARGET_FAILED), *(end[1] for end in matches(HOW_IT_ENDED, lines))]
    runs = list(outermost(lines, _HARNESS_START, _HARNESS_END))
    results = [result for run in runs for result in _harness_results(suite, run, runs_again)]
    yield from with_ordinals(_without_lines(results)) if suite.endswith("--doc") else results
    if not runs and ended and not suite.endswith("--doc"):
        test = Test(_NAME, suite, suite.rpartition(" ")[2], _WHOLE_TARGET)
        yield Result(test, not failed, "\n".join(last_words) if failed else "")
    elif failed and all(result.passed for result in results):
        yield Result(Test(_NAME, suite), False, "\n".join(last_words))


def _without_lines(results: Sequence[Result]) -> Iterator[Result]:
    """Doc tests in the order of their lines. Lines move, so those of one item are twins."""
    for result in sorted(results, key=lambda r: [*map(int, _DOC_LINE.findall(r.test.name))]):
        yield replace(result, test=replace(result.test, name=_DOC_LINE.sub("", result.test.name)))


def _harness_results(suite: str, lines: Sequence[str], runs_again: bool) -> Iterator[Result]:
    """One run of the harness, from "running 3 tests" to "test result" or to a crash.

    A crash can cut short the line of a test in another thread, so a later run decides such a test.
    """
    is_complete = bool(_HARNESS_END.match(lines[-1]))
    # The last list of failures holds their bare names.
    listed = [line.strip() for _, body in list(sections(lines, _LISTS))[-1:] for line in body]
    listed = listed if "FAILED" in lines[-1] else []
    printed = {heading[1]: body for heading, body in sections(lines, console.OUTPUT, _LISTS)}
    for found, below in own_sections(lines, _TEST_OR_LIST, _HARNESS_START, _HARNESS_END):
        if not found[1]:  # the rest quotes what the tests printed
            break
        name, said = found[1], found[2].strip()
        test = Test(_NAME, suite, name)
        if name in listed:
            details = printed.get(name) or _panic_of(name, lines)
            yield Result(test, False, "\n".join(map(_rendered, details)))
        elif said.startswith("ignored"):
            continue
        elif is_complete or said == "ok" or "ok" in below:
            yield Result(test, True)
        elif said == "FAILED" or not runs_again:
            ends = [end[1] for end in matches(HOW_IT_ENDED, below) if said != "FAILED"]
            yield Result(test, False, "\n".join([*until([said, *below], _TARGET_FAILED), *ends]))


def _panic_of(name: str, lines: Sequence[str]) -> Sequence[str]:
    """With --nocapture, only the name of its thread ties a panic to its test."""
    panics = sections(lines, re.compile(r"thread '(.+?)' "), _TEST)
    return next(([heading.string, *body] for heading, body in panics if heading[1] == name), [])


def _rendered(line: str) -> str:
    """Cargo hands the wrapper's choice of JSON on to rustdoc."""
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(line)["rendered"])
    return line


def _merged(results: Sequence[Result]) -> list[Result]:
    """One result for each test, although a crash causes a rerun."""
    merged = {result.test: result for result in sorted(results, key=lambda r: not r.passed)}
    blamed = {result.test.suite for result in results if result.test.name and not result.passed}
    return [result for test, result in merged.items() if test.name or test.suite not in blamed]


def _command(test: Test, user: UsersCommand) -> list[str]:
    typed = user.starting("cargo", "test") or []
    building = [
        word
        for before, word in pairwise(typed)
        if _BUILD_OPTION.match(word) or _BUILD_OPTION_WITH_VALUE.fullmatch(before)
    ]
    name = [] if test.selector == _WHOLE_TARGET else test.name.split()[-1:]
    return ["cargo", "test", *building, "-p", *test.suite.split(), *name]


RUNNERS = (
    Runner(
        _NAME,
        console.one_test,
        _prepare,
        _results,
        shortest_command=_command,
        summary=r"\btest result: FAILED\. ",
        start="cargo test",
    ),
    nextest.RUNNER,
)
