"""Set up all that probes need, and take it down again whatever happens."""

import hashlib
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from git_diffbisect.ecosystems.output.reader import FailureReader
from git_diffbisect.probe import journal
from git_diffbisect.probe.backends import open_backend
from git_diffbisect.probe.driver import Candidates, Driver, Observer
from git_diffbisect.probe.options import Probing
from git_diffbisect.probe.verdicts import Judge
from git_diffbisect.worktree.ignored import IgnoredFiles
from git_diffbisect.worktree.job import Project
from git_diffbisect.worktree.lease import clear_leftovers

_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


@dataclass(frozen=True)
class Session:
    driver: Driver
    backend: Mapping[str, str]  # what a report records of it


@contextmanager
def probing(
    project: Project,
    candidates: Candidates,
    options: Probing,
    subject: journal.Identity,
    journals: Path,
    observer: Observer,
) -> Iterator[Session]:
    """`subject` says what is searched, such as the trees: --resume refuses if it differs."""
    prefix = project.repository.prefix
    with ExitStack() as stack:
        # Entered first and so left last: no signal can cut the cleaning short.
        redirect = stack.enter_context(_signals())
        clear_leftovers(project.repository, observer.note)
        recipe = options.recipe
        began, ignored = time.time_ns(), IgnoredFiles.of(project.repository, recipe)
        backend, facts = open_backend(project, ignored, options.placement, observer.note)
        stack.callback(backend.close)
        identity = {
            **subject,
            **_identity(options),
            "folder": prefix,
            "--image": facts.get("imageId"),
            "which ignored files there are": ignored.fingerprint(),
        }
        opened = journal.begin(
            journals, identity, options.resume, observer.note, ignored.changed_since
        )
        stack.callback(opened.close)
        judge = Judge(options.oracle, FailureReader(candidates.paths, prefix))
        driver = Driver(backend, opened, judge, candidates, options, observer)
        redirect(driver.interrupt)
        with closing(driver):
            yield Session(driver, facts)
        if facts["isolation"] == "overlay" and (path := ignored.changed_since(began)):
            observer.note(
                f"The ignored file {path} changed during the search, and probes see such files as "
                "they are. If the test reads it, search again, or use --isolation copy."
            )


def _identity(options: Probing) -> journal.Identity:
    recipe, oracle = options.recipe, options.oracle
    return {
        "command": recipe.command,
        "--setup": recipe.setup,
        "--build": recipe.build,
        # The values may be secrets.
        "--env": hashlib.sha256(ascii(sorted(recipe.env.items())).encode()).hexdigest(),
        "--link": sorted(recipe.link),
        "--without": sorted(recipe.without),
        "--timeout": options.timeout,
        "--match": oracle.match and oracle.match.pattern,
        "--exit-code": oracle.exit_code,
        "--crash": oracle.crash,
        "--slower": oracle.slower,
        "--metric": oracle.metric and oracle.metric.pattern,
        "--exit-code-only": oracle.exit_code_only,
    }


@contextmanager
def _signals() -> Iterator[Callable[[Callable[[], None]], None]]:
    """Until they are redirected, all interrupts act as Ctrl-C does."""
    heeded = [number for number in _INTERRUPTS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, signal.default_int_handler) for number in heeded}

    def redirect(handler: Callable[[], None]) -> None:
        for number in heeded:
            signal.signal(number, lambda *_: handler())

    try:
        yield redirect
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
