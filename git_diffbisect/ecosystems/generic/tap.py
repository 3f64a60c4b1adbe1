"""Read the Test Anything Protocol, from a file or from amid other output.

A stream is what one test program printed: test points ("ok 1 - name"), and before or after them
a plan ("1..3") that says how many there are. A subtest's points are indented, and precede its own.
Many points are only assertions. Those that fail are the failed checks of the test around them.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from git_diffbisect.ecosystems.output.checks import join_checks
from git_diffbisect.ecosystems.runners import with_ordinals
from git_diffbisect.failure.results import Result, Test
from git_diffbisect.text import without_escapes

# Numbers move when a test is added, so the points that have no name count as one test.
UNNAMED = "(unnamed tests)"
# This test fails if the stream has another number of points than it planned, or bailed out.
PLAN = "(complete plan)"

# With --timer, prove ends a file with "ok  12 ms (...".
_POINT = re.compile(r"( *)(not )?ok(?! +\d+ ms \()(?: +(\d+))?(?: +-)?(?: (.*))?$")
_PLAN = re.compile(r"1\.\.(\d{1,9}) *(?:#.*)?$")
_VERSION = re.compile(r"TAP version \d+$")
_BAIL_OUT = re.compile(r" *Bail out!", re.IGNORECASE)
_NO_RESULT = re.compile(r"(?:^|\s)# *(?:skip|todo)", re.IGNORECASE)
_TIME = re.compile(r" *# (?:time=|timeout after ).*| (?:# )?in \d+ ?ms$")
_COMMENT = re.compile(r" *#(?! Subtest| Looks like) ?(.*)")
_DURATION = re.compile(r"\s*duration(?:_ms)?:")
_PROVE_FILE = re.compile(r"(?:\[[\d:]+\] )?(\S.*?) \.{2,}$")
# Perl prints diagnostics to stderr, so prove shows them apart from their points.
_PERL_DIAGNOSTIC = re.compile(r" *# +Failed test '(.*)'$")
_PERL_FAILURES = re.compile(r"^# Looks like you failed (\d{1,9}) ", re.MULTILINE)
_PERL_DEATH = re.compile(r" at \S+ line \d+(?:, [^\n]{0,80})?\.$", re.MULTILINE)
_TAIL_LINES = 30


@dataclass
class _Point:
    indent: int
    names: list[str]  # those of the subtests around it, and then its own
    failures: list[str]  # the details of each failed check
    counts: bool = True  # false if it is skipped or still to do
    is_test: bool = True  # false for an assertion in a subtest


@dataclass
class _Stream:
    file: str = ""  # as prove announced it
    planned: int | None = None
    is_announced: bool = False  # by a version line
    is_numbered: bool = False
    heading: str = ""  # tape names each test in a comment, and its points are only assertions
    shared: _Point | None = None  # the test of the points under that heading, or with no name
    subtests: set[str] = field(default_factory=set)  # the names that "# Subtest:" announced
    points: list[_Point] = field(default_factory=list)
    seen: int = 0  # points that are not indented
    bailed_out: bool = False
    tail: list[str] = field(default_factory=list)  # the other lines since the last point

    @property
    def is_complete(self) -> bool:
        return self.planned == self.seen and not self.bailed_out

    def add(self, point: _Point) -> None:
        inner = list(takewhile(lambda other: other.indent > point.indent, reversed(self.points)))
        point.is_test |= bool(inner) or not point.indent
        failed = [other for other in reversed(inner) if other.counts and other.failures]
        if failed:  # its own failure says nothing more
            point.failures = [text for one in failed if not one.is_test for text in one.failures]
        for other in inner:  # the points of a subtest now learn its name
            other.indent, other.names = point.indent, [*point.names, *other.names]
            other.counts &= point.counts and other.is_test
        point.counts &= bool(point.failures) or not failed
        if point.indent or not (self.heading or point.names == [UNNAMED]):
            self.points.append(point)
        elif point.counts:
            self.shared_test().failures += point.failures
        self.seen += point.indent == 0
        self.tail = []

    def shared_test(self) -> _Point:
        if not self.shared:
            self.shared = _Point(0, [self.heading or UNNAMED], [])
            self.points.append(self.shared)
        return self.shared


def tap_results(text: str, runner: str, source: str) -> Iterator[Result]:
    """The results in `text`. Their suite is `source`, unless prove names a file."""
    lines = [line.rstrip() for line in without_escapes(text).removeprefix("\ufeff").split("\n")]
    if not any(_PLAN.match(line) or _VERSION.match(line) for line in lines):
        return  # many programs print "ok"
    results = []
    for stream in _streams(lines):
        if not (stream.is_announced or stream.file or stream.is_numbered or stream.is_complete):
            continue  # other programs print "1..10" too
        suite, ending = stream.file or source, [] if stream.is_complete else [_ending(stream)]
        if stream.heading and ending:
            stream.shared_test().failures += ending
        elif stream.shared and ending:  # the last of its points may be the one that did not run
            stream.shared.counts = bool(stream.shared.failures)
        tests = [point for point in stream.points if point.counts and point.indent == 0]
        for point in tests:
            details = join_checks(("", text) for text in point.failures)
            test = Test(runner, suite, " > ".join(point.names))
            results.append(Result(test, not point.failures, details))
        if (tests or ending) and not (stream.heading and ending):
            yield Result(Test(runner, suite, PLAN), not ending, "".join(ending))
    yield from with_ordinals(results)


def failed_checks(lines: Sequence[str]) -> Iterator[str]:
    """Each failed point that counts, as its name and then its details. No plan is needed."""
    for stream in _streams(lines):
        yield from (text for point in stream.points if point.counts for text in point.failures)


def _ending(stream: _Stream) -> str:
    return "\n".join(["The tests ended early.", *stream.tail[:_TAIL_LINES]])


def perl_exit_codes(output: str) -> list[int]:
    """Perl's test programs exit with their number of failures, and with 255 if they die."""
    if counts := _PERL_FAILURES.findall(output):
        return [int(counts[-1])]
    return [255] if _PERL_DEATH.search(output) else []


def _streams(lines: Sequence[str]) -> list[_Stream]:
    streams = [stream := _Stream()]
    diagnostics = {
        found[1]: _comments(lines, at + 1)
        for at, line in enumerate(lines)
        if (found := _PERL_DIAGNOSTIC.match(line))
    }
    is_prove = any(line.startswith("Files=") for line in lines)
    resume = 0
    for at, line in enumerate(lines):
        if at < resume:
            continue
        if is_prove and (file := _PROVE_FILE.match(line)):
            streams.append(stream := _Stream(file[1]))
        elif _VERSION.match(line):
            if stream.seen or stream.planned is not None:
                streams.append(stream := _Stream())
            stream.is_announced = True
        elif plan := _PLAN.match(line):
            if stream.planned is not None:
                streams.append(stream := _Stream())
            stream.planned = int(plan[1])
            stream.heading = stream.heading if stream.seen else ""  # tape's plan comes last
        elif (found := _POINT.match(line)) and _is_point(found, stream):
            if stream.is_complete and not stream.file and (found[1] or found[3] == "1"):
                streams.append(stream := _Stream())
            block = _yaml_block(lines, at + 1)
            resume = at + 1 + len(block)
            if line.endswith(" {") and f"{found[1]}}}" in lines[at:]:  # a subtest of Perl's Test2
                resume = lines.index(f"{found[1]}}}", at)
            description = _TIME.sub("", found[4] or "").removesuffix(" {")
            name = re.sub(r"\\([#\\])", r"\1", description).strip()
            notes = [] if stream.file or stream.heading else _comments(lines, resume)
            said = [name, *_yaml_content(block), *(notes or diagnostics.get(name, []))]
            failures = ["\n".join(said).strip()] if found[2] else []
            counts = not _NO_RESULT.search(description)
            is_test = not stream.subtests.isdisjoint([name, description])
            stream.add(_Point(len(found[1]), [name or UNNAMED], failures, counts, is_test))
            stream.is_numbered |= bool(found[3])
        elif line.lstrip().startswith("# Subtest: "):
            stream.subtests.add(line.partition(": ")[2])
        elif _is_tape_heading(line, stream):
            stream.heading, stream.shared = line.removeprefix("# "), None
        elif not stream.file or _BAIL_OUT.match(line):
            stream.bailed_out |= bool(_BAIL_OUT.match(line))
            stream.tail.append(line)
    return streams


def _is_point(found: re.Match[str], stream: _Stream) -> bool:
    """A number is optional, but prove and other programs print a plain "ok" of their own."""
    return bool(found[3]) or not (stream.file or stream.is_complete)


def _is_tape_heading(line: str, stream: _Stream) -> bool:
    is_tape = stream.heading or (stream.is_announced and not stream.seen and not stream.file)
    is_comment = line.startswith("# ") and _COMMENT.match(line)
    return bool(is_tape and is_comment and stream.planned is None)


def _yaml_block(lines: Sequence[str], start: int) -> Sequence[str]:
    """The lines from "---" to "...", if they start here."""
    opening = lines[start] if start < len(lines) else ""
    if not opening.startswith(" ") or opening.strip() != "---":
        return []
    indent = opening.removesuffix("---")
    for at in range(start + 1, len(lines)):
        if lines[at] == f"{indent}...":
            return lines[start : at + 1]
        if lines[at] and not lines[at].startswith(indent):
            return lines[start:at]
    return lines[start:]


def _yaml_content(block: Sequence[str]) -> list[str]:
    lines = textwrap.dedent("\n".join(block)).splitlines()
    return [line for line in lines if line not in ("---", "...") and not _DURATION.match(line)]


def _comments(lines: Sequence[str], start: int) -> list[str]:
    found = (_COMMENT.match(lines[at]) for at in range(start, len(lines)))
    return [comment[1] for comment in takewhile(bool, found) if comment]
