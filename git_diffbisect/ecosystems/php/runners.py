"""PHPUnit. A script that PHP runs first gives it a filter, and a log in TeamCity's format.

That log is written test by test, so it outlasts a crash, and it replaces no report of the user's.
A suite is a test file.
"""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from git_diffbisect.ecosystems.command_line import UsersCommand
from git_diffbisect.ecosystems.php.errors import failed_test
from git_diffbisect.ecosystems.runners import Plan, Runner
from git_diffbisect.failure.results import Result, Test
from git_diffbisect.text import relative_paths

_NAME = "phpunit"
_PREPEND = Path(__file__).with_name("injected") / "prepend.php"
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
    folder.mkdir()
    script = shutil.copy(_PREPEND, folder)
    quoted = re.sub(r'(["$\\])', r"\\\1", str(script))
    (folder / "diffbisect.ini").write_bytes(os.fsencode(f'auto_prepend_file = "{quoted}"\n'))
    (folder / "filter").write_text(_filter(plan.focus_of(_NAME)), "ascii")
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
    def literal(text: str) -> str:  # the name of a data set may be any bytes
        return ".+".join(map(re.escape, re.split(r"[^ -~]+", text)))

    if test.name:
        return literal(test.name)
    return rf"(?:.*\\)?{literal(PurePosixPath(test.suite).stem)}::.*"


def _results(plan: Plan, output: str) -> Iterator[Result]:
    folder, root = plan.folder / "php", str(plan.root)
    for name in sorted({path.name.removesuffix(".fatal") for path in folder.glob("*.teamcity*")}):
        log, fatal = (
            relative_paths(root, path.read_text("utf-8", "replace")) if path.exists() else ""
            for path in (folder / name, folder / f"{name}.fatal")
        )
        last_file, _, error = fatal.partition("\n")
        if log:
            yield from _logged(log, error or "Error: the process ended during this test")
        elif last_file:
            yield Result(Test(_NAME, last_file), False, error)


def _logged(log: str, crash: str) -> Iterator[Result]:
    """`crash` is the failure of a test that started and never finished."""
    file, running = "", None
    for line in filter(None, log.split("\n")):
        event = _EVENT.match(line)
        kind, fields = (event[1], _attributes(event[2])) if event else ("a warning", {})
        location = _LOCATION.match(fields.get("locationHint", ""))
        if location and location[2].startswith(_STAND_IN):
            running = Test(_NAME, file) if file else None
        elif location:
            file = location[1]
            running = Test(_NAME, file, location[2]) if kind == "testStarted" else None
        elif running:
            if kind == "testFinished":
                yield Result(running, True)
            elif kind == "testFailed" and not _RISKY.match(fields.get("message", "")):
                parts = (fields.get(key) for key in ("message", "expected", "actual", "details"))
                yield Result(running, False, "\n".join(filter(None, parts)))
            running = None
    if running:
        yield Result(running, False, crash)


def _attributes(text: str) -> dict[str, str]:
    def unescaped(escape: re.Match[str]) -> str:
        return {"n": "\n", "r": "\r"}.get(escape[1], escape[1])

    return {key: re.sub(r"\|(.)", unescaped, value) for key, value in _ATTRIBUTE.findall(text)}


def _fatal_exit_code(output: str) -> int | None:
    """PHP exits with 255 after any error that nothing catches, which is no signal."""
    return 255 if _FATAL_ERROR.search(output) else None


def _command(test: Test, user: UsersCommand) -> list[str]:
    """The filter leaves out the namespace and the data set, which would need escapes."""
    method = re.search(r"\w+::\w+", test.name)
    start = user.starting(r"phpunit(?:\.phar)?") or ["vendor/bin/phpunit"]
    return [*start, "--filter", method[0] if method else PurePosixPath(test.suite).stem]


RUNNERS = (
    Runner(_NAME, failed_test, _prepare, _results, _fatal_exit_code, shortest_command=_command),
)
