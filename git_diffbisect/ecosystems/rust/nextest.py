"""cargo-nextest: the wrapper of cargo has it write a JUnit report. A suite is a binary's id."""

import re
from collections.abc import Iterator
from pathlib import Path

from git_diffbisect.ecosystems import wrappers
from git_diffbisect.ecosystems.command_line import UsersCommand
from git_diffbisect.ecosystems.generic.junit_xml import reported_cases
from git_diffbisect.ecosystems.runners import Plan, Runner
from git_diffbisect.ecosystems.rust import console
from git_diffbisect.failure.results import Result, Test

_NAME = "nextest"


def _prepare(plan: Plan) -> dict[str, str]:
    if (folder := wrappers.folder_of(plan)).is_dir():
        (folder / "nextest.filter").write_text(" | ".join(map(_filter, plan.focus_of(_NAME))))
    return {}


def _filter(test: Test) -> str:
    suite, name = (re.sub(r"[\\),]", r"\\\g<0>", text) for text in (test.suite, test.name))
    return f"(binary_id(={suite}) & test(={name}))" if name else f"binary_id(={suite})"


def _results(plan: Plan, output: str) -> Iterator[Result]:
    for settings in sorted(wrappers.folder_of(plan).glob("cargo.*.log.toml")):
        reports = [settings.with_suffix(".xml")]
        if not reports[0].exists():  # the project's own settings name another file
            reports = [path for path in plan.written() if path.match("nextest/*/*.xml")]
        yield from wrappers.forgiven(settings.with_suffix(""), _reported(reports))


def _reported(reports: list[Path]) -> Iterator[Result]:
    for case in (case for report in sorted(reports) for case in reported_cases(report)):
        yield Result(Test(_NAME, case.suite, case.name), case.passed, case.details)


def _command(test: Test, user: UsersCommand) -> list[str]:
    return [
        *(user.starting("cargo", "nextest") or ["cargo", "nextest", "run"]),
        "-E",
        _filter(test),
    ]


RUNNER = Runner(_NAME, console.one_test, _prepare, _results, shortest_command=_command)
