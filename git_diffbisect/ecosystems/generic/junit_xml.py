"""Read a report in the JUnit XML format, whichever runner wrote it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from git_diffbisect.ecosystems.output.checks import join_checks

_LARGEST_REPORT = 32 << 20
# XML forbids the escape character, but some runners copy coloured text into their reports.
_COLOUR = re.compile(rb"(?:\x1b|&#27;|&#x1[bB];)(?:\[[\d;]*m)?")
_NOT_RUN = {"notrun", "disabled", "skipped"}


@dataclass(frozen=True)
class ReportedCase:
    """A `testcase` element. Runners differ in which of its names are set, and to what."""

    suite: str  # the name of the `testsuite` around it
    classname: str
    name: str
    passed: bool
    details: str  # of a failure: its message and text
    output: str  # what the test printed
    file: str


def read_report(path: Path) -> bytes:
    """The bytes of a report, or none if it is missing, huge or no regular file."""
    try:
        is_readable = path.is_file() and path.stat().st_size <= _LARGEST_REPORT
        return path.read_bytes() if is_readable else b""
    except OSError:
        return b""


def reported_cases(path: Path) -> list[ReportedCase]:
    """The tests that ran. A damaged report, or a file of another kind, has none."""
    parser = ElementTree.XMLParser(target=_BuilderWithoutEntities())
    try:
        root = ElementTree.fromstring(_COLOUR.sub(b"", read_report(path)).lstrip(), parser)
    except (ElementTree.ParseError, ValueError, LookupError):  # the last: an unknown encoding
        return []
    return list(_cases(root)) if root.tag in ("testsuites", "testsuite") else []


class _BuilderWithoutEntities(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str, system: str) -> None:
        raise ValueError("only a document type can define entities, and no report needs one")


def _cases(root: ElementTree.Element) -> Iterator[ReportedCase]:
    for suite in root.iter():
        for case in suite.iterfind("testcase"):
            problems = [child for child in case if child.tag in ("failure", "error")]
            is_skipped = case.find("skipped") is not None or case.get("status") in _NOT_RUN
            if not is_skipped:
                yield ReportedCase(
                    suite.get("name", ""),
                    case.get("classname", ""),
                    case.get("name", ""),
                    passed=not problems,
                    details=join_checks(("", _details(problem)) for problem in problems),
                    output=case.findtext("system-out", ""),
                    file=case.get("file") or suite.get("file", ""),
                )


def _details(problem: ElementTree.Element) -> str:
    """The text usually repeats the message."""
    message, text = problem.get("message", "").strip(), "".join(problem.itertext()).strip()
    is_repeated = " ".join(message.split()) in " ".join(text.split())
    return text if is_repeated else f"{message}\n{text}".strip()
