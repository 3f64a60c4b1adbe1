"""Turn a failing command's output into a Failure."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from git_diffbisect.ecosystems.errors import Tier, readers
from git_diffbisect.ecosystems.output import compilers, loose
from git_diffbisect.ecosystems.output.broken_code import is_broken_code, names_in
from git_diffbisect.ecosystems.output.parts import fault, named, unbuilt
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.runners import all_runners
from git_diffbisect.failure.model import Failure, Fault, Place
from git_diffbisect.failure.noise import scrubbed
from git_diffbisect.failure.results import Result
from git_diffbisect.text import printable, shortened, without_escapes

T = TypeVar("T")

# No pattern sees more of a line than this, so the work is linear in the output's size.
_LINE_WIDTH = 600
_SUMMARY_WIDTH = 140
_PLACE_WIDTH = 80
_EXCERPT_SIZE = 4000
_TAIL_LINES = 30
_MOST_HINTS = 100
_NOT_LAUNCHED = (126, 127)


class FailureReader:
    """Reads the output of a command that ran in the folder `start` of a project with `paths`."""

    def __init__(self, paths: Collection[str], start: str) -> None:
        self._paths = ProjectPaths(paths, start)

    def read(self, output: str, exit_code: int) -> Failure:
        lines = loose.without_wrappers(_lines_as_shown(output))
        complaints = loose.complaints(lines)
        launched = exit_code not in _NOT_LAUNCHED
        faults = self._faults(lines)
        failure = _recognised(faults) if faults else self._unknown(lines, complaints, exit_code)
        by_runner = any(fault.test for fault in faults)
        return replace(
            failure,
            broken=failure.broken or not launched,
            complaints=complaints,
            tests_run=loose.tests_counted(lines) or (0 if by_runner else loose.tests_listed(lines)),
            halted=loose.halted(lines),
            launched=launched,
        )

    def read_test(self, result: Result) -> Failure:
        """The failure of one test, from the details that its runner gave."""
        lines = _lines_as_shown(result.details)
        runner = next(runner for runner in all_runners() if runner.name == result.test.runner)
        faults = list(runner.read_failure(lines, self._paths))
        faults = faults or [fault("failed", lines, [], lines)]
        failure = _recognised(
            [named(f if result.test.name else unbuilt(f), str(result.test)) for f in faults]
        )
        places = failure.places or _first_few(loose.places(lines, self._paths))
        return replace(failure, places=places, tests_run=1)

    def _faults(self, lines: Sequence[str]) -> list[Fault]:
        for tier in Tier:
            shared = [compilers.errors] if tier is Tier.BUILD else []
            if faults := [
                fault for read in readers(tier) + shared for fault in read(lines, self._paths)
            ]:
                return faults
        return []

    def _unknown(self, lines: Sequence[str], complaints: Sequence[str], exit_code: int) -> Failure:
        broken = [line for line in complaints if is_broken_code("", line)]
        telling = [*broken, *complaints]
        tail = [scrubbed(line) for line in [ln for ln in lines if ln.strip()][-_TAIL_LINES:]]
        return Failure(
            summary=_one_line(telling[0]) if telling else f"exit code {exit_code}",
            broken=bool(broken),
            names=_first_few(name for line in telling for name in names_in(line)),
            places=_first_few(loose.places(lines, self._paths)),
            excerpt="\n".join(dict.fromkeys([*telling, *tail]))[:_EXCERPT_SIZE],
        )


def _lines_as_shown(output: str) -> list[str]:
    """Each line as a terminal would leave it: no colours, and no text that was written over."""
    lines = without_escapes(output).removeprefix("\ufeff").split("\n")
    return [line.rstrip().rpartition("\r")[2][:_LINE_WIDTH].rstrip() for line in lines]


def _recognised(faults: Sequence[Fault]) -> Failure:
    ranked = sorted(faults, key=lambda fault: not fault.broken)
    share = max(_EXCERPT_SIZE // len(faults), _EXCERPT_SIZE // 5)
    texts = [_both_ends(scrubbed(fault.text), share) for fault in ranked[:10]]
    return Failure(
        summary=_summary(ranked[0], others=len(faults) - 1),
        broken=ranked[0].broken,
        names=_first_few(name for fault in ranked for name in fault.names),
        places=_first_few(
            Place(frame.path, frame.line)
            for fault in ranked
            for frame in reversed(fault.frames)
            if frame.in_project
        ),
        excerpt="\n".join(texts)[:_EXCERPT_SIZE],
        faults=tuple(faults),
    )


def _summary(fault: Fault, others: int) -> str:
    own = [frame for frame in fault.frames if frame.in_project]
    where = fault.test or (f"{own[-1].path}:{own[-1].line}".removesuffix(":0") if own else "")
    where = where if len(where) <= _PLACE_WIDTH else f"…{where[1 - _PLACE_WIDTH :]}"
    said = fault.message.split("\n")
    # A first line that ends in a colon, or names a matcher, only announces the values.
    announces = said[0].endswith((":", "failed")) or said[0].startswith(("expect(", "Expected"))
    message = " ".join(said[:5]) if announces else said[0]
    line = _one_line(": ".join(filter(None, [where, fault.kind, message])))
    return f"{line} (and {others:,} more)" if others else line


def _one_line(text: str) -> str:
    return shortened(printable(" ".join(text.split())), _SUMMARY_WIDTH)


def _both_ends(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[: size // 2 - 1]}\n{text[-size // 2 :]}"


def _first_few(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(islice(dict.fromkeys(items), _MOST_HINTS))
