"""Failed assertions of C and C++, and the errors of linkers and make."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from git_diffbisect.ecosystems.errors import LINE, PATH, Sign, Tier
from git_diffbisect.ecosystems.output.faults import fault
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches
from git_diffbisect.failure.model import Fault

_ASSERTIONS = [
    re.compile(pattern)
    for pattern in (
        # glibc, musl and macOS
        r"(?:[^:]*: )?(?P<path>[^:]+):(?P<line>\d{1,9}): .*Assertion [`'](?P<text>.*)' failed",
        r"Assertion failed: (?P<text>.*) \((?P<path>[^:(]+): \w+: (?P<line>\d{1,9})\)$",
        r"Assertion failed: (?P<text>.*), function .*, file (?P<path>.+), line (?P<line>\d{1,9})",
    )
]


def assertion(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for pattern in _ASSERTIONS:
        for found in matches(pattern, (line for line in lines if "Assertion" in line)):
            frame = replace(paths.frame(found["path"], found["line"]), source=found["text"])
            yield fault("assertion failed", [found["text"]], [frame], [found.string])


READERS = ((Tier.CRASH, assertion),)
PATTERNS = (
    # GNU ld, lld and Apple's ld
    (
        Sign.BUILD_ERROR,
        rf"(?:\S*ld: )?(?:{PATH}:(?:{LINE}|\([^()]*\)): )?"
        r"(?P<message>(?:undefined reference to|multiple definition of) [^;]+)",
    ),
    (
        Sign.BUILD_ERROR,
        r"\S*ld[\w.-]*: (?:error: )?(?P<message>(?:(?:undefined|duplicate) symbol|cannot find).+)",
    ),
    (Sign.BUILD_ERROR, r'  (?P<message>".+", referenced from):'),
    # make, and a compiler that is given a missing file
    (Sign.BUILD_ERROR, r"g?make\S*: \*\*\* (?P<message>No rule to make .+?)\.(?:  Stop\.)?$"),
    (
        Sign.BUILD_ERROR,
        rf"[\w+-]+: (?:fatal )?error: (?P<message>{PATH}: No such file.*|no such file.+)",
    ),
    (Sign.UNQUOTED_NAME, r"(?:undefined|duplicate) symbol: ([\w.]+)"),
    (Sign.UNQUOTED_NAME, r"^([\w.]+): No such file"),
    (Sign.BROKEN_MESSAGE, r"undefined symbol: (\w+)"),
    (Sign.WRAPPER, r"g?make(?:\[\d+\])?: (?:\*\*\* \[|Entering|Leaving|\*\*\* Waiting)"),
    (Sign.KEYWORD, r"bool|char|double|float|int|long|short|signed|unsigned|void"),
    (Sign.KEYWORD, r"class|const|enum|struct|union"),
    (Sign.SOURCE_FILE, r"[\w-]+\.(?:h|hpp|c|cc|cpp|o)"),
)
