"""Show a search as it goes: a line for each probe, and on a terminal a live one below them."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from git_diffbisect.search.model import Outcome, Probe, Verdict
from git_diffbisect.text import printable, shortened

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

Describe = Callable[[Probe], str]

_STYLES = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.UNRESOLVED: "yellow"}
_MAX_REASON = 70


class Progress:
    """Plain lines on stderr."""

    def __init__(self, describe: Describe) -> None:
        self._describe = describe
        self._count = 0

    def note(self, message: str) -> None:
        self._print((printable(message), ""))

    def waiting(self, probe: Probe) -> None:
        """A log needs no line until there is a verdict."""

    def answered(self, probe: Probe, outcome: Outcome, seconds: float) -> None:
        self._count += 1
        reason = outcome.reason or (outcome.failure.summary if outcome.failure else "")
        result = f"{outcome.verdict:<4}", _STYLES[outcome.verdict]
        if outcome.value is not None:  # its verdict comes from several runs
            value = f"{seconds:.3f} s" if outcome.value == seconds else f"{outcome.value:.7g}"
            result = f"{'traced' if probe.traced else value:<9}", "bold"
        self._print(
            (f"{self._count:>3} ", "dim"),
            result,
            (f" {printable(self._describe(probe))}", ""),
            (f" ({seconds:.1f} s) {shortened(printable(reason), _MAX_REASON)}".rstrip(), "dim"),
        )

    def _print(self, *parts: tuple[str, str]) -> None:
        print("".join(text for text, _ in parts), file=sys.stderr, flush=True)


class _LiveProgress(Progress):
    def __init__(self, describe: Describe, console: "Console") -> None:
        from rich.spinner import Spinner

        super().__init__(describe)
        self._console = console
        self._spinner = Spinner("dots")
        self._doing = "getting ready"
        self._since = time.monotonic()

    def waiting(self, probe: Probe) -> None:
        self._doing, self._since = printable(self._describe(probe)), time.monotonic()

    def __rich__(self) -> "RenderableType":
        from rich.text import Text

        waited = f" ({time.monotonic() - self._since:.0f} s)"
        self._spinner.text = Text.assemble(f"       {self._doing}", (waited, "dim"))
        return self._spinner

    def _print(self, *parts: tuple[str, str]) -> None:
        from rich.text import Text

        is_note = len(parts) == 1
        line = Text.assemble(*parts)
        self._console.print(line, no_wrap=not is_note, overflow="ellipsis", soft_wrap=is_note)


@contextmanager
def progress(describe: Describe) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Progress(describe)
        return
    from rich.console import Console
    from rich.live import Live

    console = Console(stderr=True)
    shown = _LiveProgress(describe, console)
    with Live(shown, console=console, transient=True, redirect_stdout=False):
        yield shown
