"""The reports that JUnit 4, JUnit 5's console launcher and Maven's Surefire print."""

import re
from collections.abc import Iterator, Sequence

from git_diffbisect.ecosystems.errors import Tier
from git_diffbisect.ecosystems.jvm.errors import FRAME, thrown
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches, sections
from git_diffbisect.failure.model import Fault
from git_diffbisect.failure.results import Result, Test
from git_diffbisect.text import without_escapes

_TEST = re.compile(
    r"\d+\) (\S.*\([\w$.]+\))$|(?:\[ERROR\] )?(?!Tests run)(\S+) +(?:-- )?Time elapsed.*<<< "
)
_TEST_END = re.compile(r"FAILURES!!!|\[(?:INFO|ERROR)\]")

_CORE_MARK = re.compile(
    r"(?P<start>JUnit version \d)|(?P<failures>^There (?:was|were) \d+ failures?:$)"
    r"|^(?:OK \(\d+ tests?\)|FAILURES!!!)$",
    re.MULTILINE,
)
# A class, or a test and its class. The name of a parameterized test may hold a line break.
_CORE_HEADING = re.compile(
    r"^\d+\) (?:([\w$.]+)|((?:(?!\n\tat )[\s\S]){0,500}?\(([\w$.]+)\)))$", re.MULTILINE
)

_TREE_NODE = re.compile(r"([ │|]*)(?:[├└]─|[+']--) (.*?)(?: \d+ ms)? (✔|✘|■|↷|\[(?:OK|[XAS])\])")
_TREE_FAILURES = re.compile(r"Failures \(\d+\):$")
_TREE_FAILURE = re.compile(r"  JUnit \w+:(.*)")
_TREE_END = re.compile(r"Test run finished after ")
_TREE_FRAME = re.compile(r"^ {7}(?=\S+\(.*\)$)")


def junit(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in sections(lines, _TEST, _TEST_END):
        if matches(FRAME, body):
            yield thrown(body, paths, heading[1] or heading[2])
    for name, stack in _launcher_failures(lines).items():
        yield thrown(stack, paths, name)


def junit_core_failures(output: str, runner: str) -> Iterator[Result]:
    """JUnit 4 prints only a dot for a test that passes, so those have no result."""
    for report in _outermost_reports(output):
        _, *fields = _CORE_HEADING.split(report)
        for at in range(0, len(fields), 4):
            lone_class, name, suite, details = fields[at : at + 4]
            if lone_class or name.startswith("initializationError("):
                name = ""
            test = Test(runner, lone_class or suite, re.sub(r"[\t\r\n]", " ", name))
            yield Result(test, False, details.strip())


def _outermost_reports(output: str) -> Iterator[str]:
    """Each list of failures, except those of a JUnit that a test started."""
    depth, start = 0, None
    for mark in _CORE_MARK.finditer(output):
        if mark["start"]:
            depth += 1
        elif mark["failures"]:
            start = mark.end()
        else:
            if start is not None and depth <= 1:
                yield output[start : mark.start()]
            depth, start = max(depth - 1, 0), None


def launcher_results(output: str, runner: str) -> Iterator[Result]:
    """From the tree that JUnit 5 draws: an engine, its classes, and their tests below them."""
    lines = without_escapes(output).splitlines()
    stacks = _launcher_failures(lines)
    path: dict[int, str] = {}  # the node and its ancestors, by their indentation
    for node in matches(_TREE_NODE, lines):
        indent = len(node[1])
        path = {depth: name for depth, name in path.items() if depth < indent} | {indent: node[2]}
        _, *names = path.values()
        name = ":".join(names)
        # A method with parameters, or a factory, holds its cases.
        enclosing = ":".join(names[:-1]) if names[2:] and names[-2].endswith(")") else ""
        if names and node[3] in ("✘", "[X]"):
            test = Test(runner, names[0], name if names[1:] else "", enclosing=enclosing)
            yield Result(test, False, "\n".join(stacks.get(name, [])))
        elif names[1:] and node[3] in ("✔", "[OK]"):
            yield Result(Test(runner, names[0], name, enclosing=enclosing), True)


def _launcher_failures(lines: Sequence[str]) -> dict[str, list[str]]:
    """The stack of each failed test, in the JVM's usual format."""
    stacks = {}
    for _, failures in sections(lines, _TREE_FAILURES, _TREE_END):
        for heading, body in sections(failures, _TREE_FAILURE):
            text = "\n".join(_TREE_FRAME.sub("\tat ", line) for line in body)
            text = text.partition("    => ")[2].replace("\n     Caused by: ", "\nCaused by: ")
            stacks[heading[1]] = text.splitlines()
    return stacks


READERS = ((Tier.REPORT, junit),)
