"""PHPUnit. A script that PHP runs first gives it a filter, and a log in TeamCity's format.

That log is written test by test, so it outlasts a crash, and it replaces no report of the user's.
A suite is a test file.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from git_diffbisect.ecosystems import wrappers
from git_diffbisect.ecosystems.command_line import UsersCommand
from git_diffbisect.ecosystems.php.errors import failed_test
from git_diffbisect.ecosystems.runners import Plan, Runner, with_ordinals
from git_diffbisect.failure.results import Result, Test
from git_diffbisect.text import relative_paths

_NAME = "phpunit"
_INJECTED = Path(__file__).with_name("injected")
_LONGEST_FILTER = 20_000  # a compiled pattern has at most 64 KiB, and takes two bytes a character

_EVENT = re.compile(r"##teamcity\[(\w+) (.*)\]$")
_ATTRIBUTE = re.compile(r"(\w+)='((?:\|.|[^|'])*)'")
_LOCATION = re.compile(r"php_qn://(.*?)::\\(.*)", re.DOTALL)
_RISKY = re.compile(r"This test (?:did not|printed|is annotated|does not|executed)|Test code or ")
_FATAL_ERROR = re.compile(r"(?:Fatal|Parse) error: |An error occurred inside PHPUnit")
# PHPUnit runs this in place of a test whose data provider raised an error.
_STAND_IN = "PHPUnit\\Framework\\"


def _prepare(plan: Plan) -> dict[str, str]:
    folder = plan.folder / "php"
    shutil.copytree(_INJECTED, folder)
    quoted = re.sub(r'(["$\\])', r"\\\1", str(folder / "prepend.php"))
    (folder / "diffbisect.ini").write_bytes(os.fsencode(f'auto_prepend_file = "{quoted}"\n'))
    patterns = {"filter": _filter(plan.focus_of(_NAME)), "risky": _RISKY.pattern}
    told = {**patterns, "forgiving": plan.forgiving, "seed": plan.seed}
    (folder / "plan.json").write_text(json.dumps(told))
    # An empty entry stands for PHP's own folder. A variable that is empty switches that off.
    scanned = plan.env.get("PHP_INI_SCAN_DIR")
    return {"PHP_INI_SCAN_DIR": str(folder) if scanned == "" else f"{scanned or ''}:{folder}"}


def _filter(focus: Sequence[Test]) -> str:
    """A pattern for these tests, or for their whole files if that is too long. Empty runs all."""
    for tests in (set(focus), {test.whole_suite for test in focus}):
        pattern = "|".join(sorted(map(_pattern, tests)))
        if 0 < len(pattern) <= _LONGEST_FILTER:
            return f"~^(?:{pattern})$~s"
    return ""


def _pattern(test: Test) -> str:
    def literal(text: str) -> str:
        return ".+".join(map(re.escape, re.split(r"[^ -~]+", text)))

    if test.enclosing:  # no filter could fall back on the others if this data set is gone
        return f"{literal(test.enclosing)}(?: .*)?"
    if test.name:
        return literal(test.name)
    return rf"(?:.*\\)?{literal(PurePosixPath(test.suite).stem)}::.*"


def _results(plan: Plan, output: str) -> Iterator[Result]:
    folder, root = plan.folder / "php", str(plan.root)
    logs = [*folder.glob("*.teamcity"), *folder.glob("*.fatal")]
    for name in sorted({path.name.removesuffix(".fatal") for path in logs}):
        log, fatal = (
            relative_paths(root, path.read_text("utf-8", "replace")) if path.exists() else ""
            for path in (folder / name, folder / f"{name}.fatal")
        )
        last_file, _, error = fatal.partition("\n")
        if log:
            results = _logged(log, error or "Error: the process ended during this test")
            yield from wrappers.forgiven(folder / name, _named_by_files(list(results)))
        elif last_file:
            yield Result(Test(_NAME, last_file), False, error)


def _logged(log: str, crash: str) -> Iterator[Result]:
    """`crash` is the failure of a test that started and never finished."""
    file, owner, started, running = "", "", None, None
    for line in filter(None, log.split("\n")):
        event = _EVENT.match(line)
        kind, fields = (event[1], _attributes(event[2])) if event else ("a warning", {})
        location = _LOCATION.match(fields.get("locationHint", ""))
        name = fields.get("name", "")
        started = name if kind == "testStarted" else None if location else started
        if location and location[2].startswith(_STAND_IN):
            running = Test(_NAME, file) if file else None
        elif location:
            file, owner = location[1], location[2].partition("::")[0]
            running = _test(file, owner, fields) if kind == "testStarted" else None
        else:
            # From PHPUnit 10 on, a test whose set-up fails is never said to start.
            if kind == "testFailed" and name != started and file:
                running = _test(file, owner, fields)
            if running and kind == "testFinished":
                yield Result(running, True)
            elif running and kind == "testFailed" and not _RISKY.match(fields.get("message", "")):
                parts = (fields.get(key) for key in ("message", "expected", "actual", "details"))
                yield Result(running, False, "\n".join(filter(None, parts)))
            running = None
    if running:
        yield Result(running, False, crash)


def _test(file: str, owner: str, fields: dict[str, str]) -> Test:
    """The selector is the file that a data set is made from, if it has only a number."""
    if fields["name"] == owner:
        return Test(_NAME, file)
    method, is_case, label = f"{owner}::{fields['name']}".partition(" with data set ")
    data_file = fields.get("dataFile", "") if label.startswith("#") else ""
    return Test(_NAME, file, method + is_case + label, data_file, enclosing=is_case and method)


def _named_by_files(results: Sequence[Result]) -> Iterator[Result]:
    """A provider that lists a folder numbers its sets in an order that each worktree may change."""
    yield from (result for result in results if not result.test.selector)
    yield from with_ordinals(
        replace(
            result, test=replace(test, name=f'{test.enclosing} with data set "{test.selector}"')
        )
        for result in results
        if (test := result.test).selector
    )


def _attributes(text: str) -> dict[str, str]:
    def unescaped(escape: re.Match[str]) -> str:
        return {"n": "\n", "r": "\r"}.get(escape[1], escape[1])

    return {key: re.sub(r"\|(.)", unescaped, value) for key, value in _ATTRIBUTE.findall(text)}


def _fatal_exit_codes(output: str) -> list[int]:
    """PHP exits with 255 after any error that nothing catches, which is no signal."""
    return [255] if _FATAL_ERROR.search(output) else []


def _command(test: Test, user: UsersCommand) -> list[str]:
    """The filter leaves out the namespace and the data set, which would need escapes."""
    method = re.search(r"\w+::\w+", test.name)
    start = user.starting(r"phpunit(?:\.phar)?") or ["vendor/bin/phpunit"]
    return [*start, "--filter", method[0] if method else PurePosixPath(test.suite).stem]


RUNNERS = (
    Runner(_NAME, failed_test, _prepare, _results, _fatal_exit_codes, shortest_command=_command),
)
