"""Go's panics, and the errors of its compiler and of vet."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from git_diffbisect.ecosystems.errors import LINE, Sign, Tier
from git_diffbisect.ecosystems.output.faults import fault
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches, sections
from git_diffbisect.failure.model import Fault

PANIC = re.compile(r"(?:panic|fatal error): (.*?)(?: \[recovered.*\])?$")
_GOROUTINE = re.compile(r"goroutine \d+ ")
_POSITION = re.compile(r"\t(.+\.go):(\d{1,9})(?: |$)")


def panic(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in list(sections(lines, PANIC))[:1]:
        for _, stack in list(sections(body, _GOROUTINE))[:1]:
            frames = [
                paths.frame(found[1], found[2], rooted=True)
                for function, line in pairwise(stack)
                if not function.startswith("created by")
                for found in matches(_POSITION, [line])
            ]
            own = [frame for frame in reversed(frames) if frame.in_project]
            yield fault("panic", [heading[1]], own, [heading[0], *stack])


READERS = ((Tier.CRASH, panic),)
PATTERNS = (
    (Sign.BUILD_ERROR, rf"(?:vet: )?(?P<path>[^\s:]+\.go):{LINE}:\d+: (?P<message>.+)"),
    (Sign.UNQUOTED_NAME, r"^([\w.]+) (?:undefined|redeclared|declared)"),
    (Sign.UNQUOTED_NAME, r"(?:undefined:|in call to|argument to|unknown field|not used:) ([\w.]+)"),
    (Sign.HALT, r"panic: "),
    (Sign.SOURCE_FILE, r"[\w-]+\.go"),
    (Sign.TEST_START, r"=== RUN"),
)
