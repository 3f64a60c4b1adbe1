"""pytest and unittest. Code in injected/ runs their focus and records their results."""

from collections.abc import Iterator, Sequence

from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.python import console, errors
from git_diffbisect.ecosystems.runners import Runner
from git_diffbisect.failure.model import Fault


def _pytest_failure(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    yield console.traceback(lines, paths)


def _unittest_failure(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    yield from filter(None, [errors.last_traceback(lines, paths)])


RUNNERS = (Runner("pytest", _pytest_failure), Runner("unittest", _unittest_failure))
