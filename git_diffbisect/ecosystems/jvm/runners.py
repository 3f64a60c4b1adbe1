"""JUnit: under Maven, or started by a script as JUnit 4's JUnitCore or JUnit 5's launcher."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from git_diffbisect.ecosystems import wrappers
from git_diffbisect.ecosystems.command_line import UsersCommand
from git_diffbisect.ecosystems.generic.junit_xml import reported_cases
from git_diffbisect.ecosystems.jvm import console, gradle_tests
from git_diffbisect.ecosystems.jvm.errors import thrown_in_test
from git_diffbisect.ecosystems.runners import Plan, Runner, with_ordinals
from git_diffbisect.failure.results import Result, Test
from git_diffbisect.text import without_escapes

_INJECTED = Path(__file__).with_name("injected")

_CLASS = re.compile(r"[\w.]+(?=\$|$)", re.ASCII)
_METHOD = re.compile(r"(\w+)([(\[{].*)?", re.ASCII | re.DOTALL)
_CRASHED = re.compile(r"\] Crashed tests:\n\[ERROR\] ([\w$.]+)$", re.MULTILINE)
_BUILD_FILES = ("pom.xml", "build.xml", "build.gradle*")
_LONGEST_SELECTION = 60_000  # Linux allows a variable 128 KiB


def _prepare_junit_core(plan: Plan) -> dict[str, str]:
    """JUnitCore reads no setting, so a `java` on the PATH starts another main class."""
    focus = plan.focus_of("junit")
    if not (focus or _may_start_junit_core(plan)):
        return {}
    folder = plan.folder / "junit"
    shutil.copytree(_INJECTED, folder)
    (folder / "java").chmod(0o755)
    if plan.forgiving:
        (folder / "forgiving").touch()
    lines = "".join(f"{test.suite}\t{test.name}\t{test.enclosing}\n" for test in focus)
    (folder / "focus").write_bytes(lines.encode(errors="replace"))
    return {
        "PATH": f"{folder}{os.pathsep}{plan.env.get('PATH', os.defpath)}",
        "DIFFBISECT_JUNIT_CLASSES": str(plan.lasting / "junit-classes"),
    }


def _may_start_junit_core(plan: Plan) -> bool:
    """Not under a build tool, which may look for the JDK beside the `java` on the PATH."""
    has_sources = wrappers.has_manifest(plan, "*java")  # a file, or the folder src/test/java
    return has_sources and not any(wrappers.has_manifest(plan, name) for name in _BUILD_FILES)


def _junit_core_results(plan: Plan, output: str) -> Iterable[Result]:
    is_recorded = any(plan.folder.glob("junit-*.results"))
    if is_recorded or "\nFAILURES!!!\n" not in output:
        return ()
    return console.junit_core_failures(output, "junit")


def _launcher_results(plan: Plan, output: str) -> Iterable[Result]:
    is_launcher = "\nTest run finished after " in output
    return with_ordinals(console.launcher_results(output, "junit5")) if is_launcher else ()


@dataclass(frozen=True)
class _MavenPlugin:
    """Surefire, or Failsafe, which is the same program for integration tests.

    It forgives nothing: `maven.test.failure.ignore` also makes a JVM that dies exit with 0.
    """

    name: str
    selection: str  # the property that selects tests

    def prepare(self, plan: Plan) -> dict[str, str]:
        patterns = {_pattern(test) for test in plan.focus_of(self.name)}
        selected = ",".join(sorted(patterns))
        if not patterns or "" in patterns or len(selected) > _LONGEST_SELECTION:
            return {}
        # Of a build's modules, most have none of the tests.
        lenient = (f"-D{prefix}.failIfNoSpecifiedTests=false" for prefix in (self.name, "it"))
        ours = [f"-D{self.selection}={selected}", "-DfailIfNoTests=false", *lenient]
        return {"MAVEN_OPTS": " ".join([*ours, plan.env.get("MAVEN_OPTS", "")]).rstrip()}

    def results(self, plan: Plan, output: str) -> Iterator[Result]:
        # Looking for the reports walks the whole candidate.
        is_maven = any((folder / "pom.xml").exists() for folder in (plan.root, plan.start))
        if not (is_maven or "Tests run: " in output):
            return
        for path in sorted(plan.written()):
            if path.match(f"{self.name}-reports/TEST-*.xml"):
                yield from with_ordinals(self._reported(path))
        if f"maven-{self.name}-plugin:" in output:  # a JVM that dies writes no report
            for suite in dict.fromkeys(_CRASHED.findall(without_escapes(output))):
                yield Result(Test(self.name, suite), False, "Crash: the JVM ended in this class")

    def _reported(self, report: Path) -> Iterator[Result]:
        for case in reported_cases(report):
            suite = case.classname or case.suite
            is_class = case.name in ("", suite, "initializationError")
            name = "" if is_class else f"{suite}.{case.name}"
            test = Test(self.name, suite, name, enclosing=name.partition("[")[0] * ("[" in name))
            if name or not case.passed:
                yield Result(test, case.passed, case.details)

    def command(self, test: Test, user: UsersCommand) -> list[str] | None:
        start, pattern = user.starting("mvnw?"), _pattern(test)
        if not (start and pattern):
            return None
        has_modules = b"<modules>" in user.read("pom.xml")
        lenient = [f"-D{self.name}.failIfNoSpecifiedTests=false"] * has_modules
        return [*start, f"-D{self.selection}={pattern}", *lenient]

    def runner(self) -> Runner:
        return Runner(
            self.name, thrown_in_test, self.prepare, self.results, shortest_command=self.command
        )


def _pattern(test: Test) -> str:
    """What selects at least this test, in characters that Maven's shell script leaves alone.

    It is empty if the report named the class by a description.
    """
    outer = _CLASS.match(test.suite)
    if not outer:
        return ""
    if outer[0] != test.suite:
        return f"{outer[0]},{outer[0]}?*"  # with its nested classes
    method = _METHOD.fullmatch(test.name.removeprefix(f"{test.suite}."))
    return f"{test.suite}#{method[1]}{'*' if method[2] else ''}" if method else test.suite


RUNNERS = (
    Runner("junit", thrown_in_test, _prepare_junit_core, _junit_core_results),
    Runner("junit5", thrown_in_test, results=_launcher_results),
    _MavenPlugin("surefire", "test").runner(),
    _MavenPlugin("failsafe", "it.test").runner(),
    gradle_tests.RUNNER,
)
