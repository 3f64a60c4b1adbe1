"""Gradle's test tasks. An init script focuses them, and their XML reports give the results."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from git_diffbisect.ecosystems import wrappers
from git_diffbisect.ecosystems.command_line import UsersCommand
from git_diffbisect.ecosystems.generic.junit_xml import reported_cases
from git_diffbisect.ecosystems.jvm.errors import thrown_in_test
from git_diffbisect.ecosystems.runners import Plan, Runner, with_ordinals
from git_diffbisect.failure.results import Result, Test

_NAME = "gradle"
_SCRIPT = Path(__file__).with_name("injected") / "diffbisect.gradle"
_METHOD = re.compile(r"(\w+)(?:\([\w, .\[\]]*\))?", re.ASCII)
_OF_WHOLE_CLASS = ("initializationError", "executionError", "classMethod")


def _is_gradle(plan: Plan) -> bool:
    return any(wrappers.has_manifest(plan, f"build.gradle{end}") for end in ("", ".kts"))


def _prepare(plan: Plan) -> dict[str, str]:
    """Only its home folder can bring in an init script, so ours links to all else in the user's."""
    if not _is_gradle(plan):
        return {}
    theirs = Path(plan.env.get("GRADLE_USER_HOME") or f"{plan.env.get('HOME')}/.gradle")
    ours = plan.lasting / "gradle"
    if not ours.exists():
        (ours / "init.d").mkdir(parents=True)
        shutil.copy(_SCRIPT, ours / "init.d")
        for path in (*theirs.glob("*"), *theirs.glob("init.d/*")):
            if path.name not in ("init.d", "daemon"):
                (ours / path.relative_to(theirs)).symlink_to(path)
    patterns = sorted(set(map(_pattern, plan.focus_of(_NAME))))
    (ours / "plan.json").write_text(json.dumps({"focus": patterns, "forgiving": plan.forgiving}))
    return {"GRADLE_USER_HOME": str(ours)}


def _pattern(test: Test) -> str:
    """A report has only the display name of a test, which may not be that of its method."""
    name = test.name.removeprefix(f"{test.suite}.")
    is_method = (method := _METHOD.fullmatch(name)) and "$" not in test.suite
    return f"{test.suite}.{method[1]}" if method and is_method else f"{test.suite.split('$')[0]}*"


def _results(plan: Plan, output: str) -> Iterator[Result]:
    for path in sorted(plan.written()) if _is_gradle(plan) else ():
        if path.match("test-results/*/TEST-*.xml"):
            yield from with_ordinals(_reported(path, plan.forgiving))


def _reported(report: Path, is_forgiving: bool) -> Iterator[Result]:
    for case in reported_cases(report):
        name = "" if case.name in _OF_WHOLE_CLASS else f"{case.classname}.{case.name}"
        test = Test(_NAME, case.classname, name, enclosing=case.classname * ("[" in name))
        yield Result(test, case.passed, case.details, forgiven=is_forgiving and not case.passed)


def _command(test: Test, user: UsersCommand) -> list[str] | None:
    start = user.starting("gradlew?")
    return [start[0], "test", "--tests", _pattern(test)] if start else None


RUNNER = Runner(_NAME, thrown_in_test, _prepare, _results, shortest_command=_command)
