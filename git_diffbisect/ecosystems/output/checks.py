"""The details of a test that failed several checks, such as subtests or soft assertions."""

import re
from collections.abc import Iterable, Sequence

from git_diffbisect.ecosystems.output.sections import sections

_HEADING = re.compile(r"--- failed check:(?: (.*))?$")


def join_checks(checks: Iterable[tuple[str, str]]) -> str:
    """From each check's label, which may be empty, and its details. A retry may repeat one."""
    distinct = list(dict.fromkeys(checks))
    if len(distinct) == 1 and not distinct[0][0]:
        return distinct[0][1]
    return "\n".join(
        f"--- failed check: {' '.join(label.split())}\n{text}" for label, text in distinct
    )


def split_checks(lines: Sequence[str]) -> list[tuple[str, Sequence[str]]]:
    if not (lines and _HEADING.match(lines[0])):
        return [("", lines)]
    return [(heading[1] or "", body) for heading, body in sections(lines, _HEADING)]
