"""JavaScript's test runners. Code in injected/ focuses them and writes their results."""

import json
import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import replace

from git_diffbisect.ecosystems.command_line import UsersCommand, as_pattern
from git_diffbisect.ecosystems.javascript import errors, injected
from git_diffbisect.ecosystems.output.faults import build_errors
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.runners import Plan, Runner
from git_diffbisect.failure.model import Fault
from git_diffbisect.failure.results import Test
from git_diffbisect.text import without_escapes

# The middle of a long output is cut, and mocha's summary with it, so its last failure serves too.
_MOCHA_COUNT = re.compile(r"^  (\d{1,9})(?: failing\r?$|\) )", re.MULTILINE)
_HIGHEST_EXIT_CODE = 255
_IS_OURS = re.compile(r"DIFFBISECT_\w+|PYTHON(?:PATH|USERBASE)|TMPDIR")
# V8 ends a loop that allocates for ever with one of these, and then raises a signal.
_OUT_OF_MEMORY = re.compile(r"JavaScript heap out of memory|Fatal JavaScript invalid size error")
# jest's own assertions throw a plain Error.
_JEST_ASSERTION = re.compile(r"(?:Error: )?((?:expect[(.]|assert[(.]).*)")


def _prepare(plan: Plan) -> Mapping[str, str]:
    """The preload takes the variables that turbo would drop out of one that it lets through."""
    dropped = {name: value for name, value in plan.env.items() if _IS_OURS.fullmatch(name)}
    added = injected.preload("preload.cjs", plan.folder, plan.env)
    return added | {"TURBO_DIFFBISECT": json.dumps(dropped)}


def _read_failure(lines: Sequence[str], paths: ProjectPaths) -> list[Fault]:
    if lines and (assertion := _JEST_ASSERTION.match(lines[0])):
        return [errors.error([assertion[1], *lines[1:]], paths, kind="AssertionError")]
    type_errors = build_errors([line.strip() for line in lines], paths)
    return list(type_errors) or [errors.error(lines, paths)]


def _failure_codes(output: str) -> list[int]:
    if _OUT_OF_MEMORY.search(output):
        return [128 + signal.SIGTRAP, 128 + signal.SIGABRT]
    counts = _MOCHA_COUNT.findall(without_escapes(output))
    return [min(int(count), _HIGHEST_EXIT_CODE) for count in counts[-1:]]


def _command(test: Test, user: UsersCommand) -> list[str] | None:
    """A runner's options often say how to compile, so a command that hides them gives none."""
    names = ("node|tsx", "--test") if test.runner == "node" else (test.runner,)
    words = user.without_tests(test.suite, *names)
    if not words:
        return None
    if words[0] not in ["node", *" ".join(user.words).split()]:
        # A package's script finds its programs as npx does.
        words = ["npx", *["env"] * ("=" in words[0]), *words]
    words.append(user.path_to(test.suite))
    if not test.name or test.runner in ("node", "tape"):
        return words
    if test.runner == "mocha":
        return [*words, f"--fgrep={test.name}"]  # a name may start with a dash
    # Versions join the titles of a test in different ways, so only the last is matched.
    title = as_pattern(re.split(" [>\u203a] ", test.name)[-1])
    return [*words, "-g" if test.runner == "playwright" else "-t", re.sub("^-", "[-]", title)]


def _runner(name: str, summary: str = r"(?!)", start: str = "") -> Runner:
    return Runner(name, _read_failure, shortest_command=_command, summary=summary, start=start)


RUNNERS = (
    # One preload serves them all.
    replace(
        _runner("mocha", r"  \d+ failing$", "npx mocha {}"),
        prepare=_prepare,
        failure_codes=_failure_codes,
    ),
    _runner("jest", r"\bTests: +\d+ failed", "npx jest {}"),
    _runner("vitest", r"\bTests +\d+ failed", "npx vitest run {}"),
    _runner("node", r"[#\u2139] cancelled \d+$", "node --test {}"),
    _runner("tape"),
    _runner("playwright", r"Running \d+ tests? using \d+ workers?", "npx playwright test {}"),
)
