"""The output options that `run` and `show` share, and the delivery of a report to each."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import click

from git_diffbisect.cli.options import together
from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.text import printable

if TYPE_CHECKING:
    from git_diffbisect.git import Repository
    from git_diffbisect.report.model import Report

STDOUT = "-"

_FILE = click.Path(readable=False, allow_dash=True)

output_options = together(
    click.option("--json", "json_output", is_flag=True, help="Print the result as JSON."),
    click.option(
        "--html", type=_FILE, metavar="FILE", help="Write the result as one self-contained page."
    ),
    click.option(
        "--markdown",
        type=_FILE,
        metavar="FILE",
        help="Write the result for a pull request's comment or a job's summary.",
    ),
    click.option(
        "--patch",
        type=_FILE,
        metavar="FILE",
        help="Write a patch that reverts the culprits (- for stdout).",
    ),
    click.option(
        "--stash",
        is_flag=True,
        help="Add a stash entry whose diff reverts the culprits. No file is edited.",
    ),
)


@dataclass(frozen=True)
class Outputs:
    json_output: bool = False
    html: str | None = None
    patch: str | None = None
    stash: bool = False
    trailers: bool = False
    markdown: str | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From the parsed options, of which a command may have only some."""
        return cls(
            **{field.name: given[field.name] for field in fields(cls) if field.name in given}
        )

    @property
    def _files(self) -> dict[str, str | None]:
        return {"--html": self.html, "--markdown": self.markdown, "--patch": self.patch}

    def check(self) -> None:
        """Refuse now what would otherwise fail after the search."""
        if len(takers := self._stdout_takers()) > 1:
            raise Refusal("usage", f"{' and '.join(takers)} each need stdout; choose one.")
        files = {
            option: path
            for option, path in self._files.items()
            if path is not None and path != STDOUT
        }
        for option, path in files.items():
            if problem := _unwritable(path):
                raise Refusal(
                    "unwritable-output",
                    f"{option} cannot write '{path}': {problem}; choose another path.",
                )
        for one, other in combinations(files, 2):
            if os.path.realpath(files[one]) == os.path.realpath(files[other]):
                raise Refusal("usage", f"{one} and {other} name the same file; give each its own.")

    def deliver(self, repository: "Repository", report: "Report") -> None:
        from git_diffbisect.report.advice import advise
        from git_diffbisect.report.as_json import as_json
        from git_diffbisect.report.as_text import as_text
        from git_diffbisect.report.masking import shared
        from git_diffbisect.report.revert import patch_of, stash_revert
        from git_diffbisect.report.wording import reverted

        trailers = ""
        if self.trailers:  # first, since it can refuse
            from git_diffbisect.report.trailers import as_trailers

            trailers = as_trailers(shared(repository, report, None)[0])
        notes = []
        stash = patch_file = None
        what = f"{report.words.switches} {reverted(report)}"
        if report.revert is None and (self.patch or self.stash):
            notes.append("No patch or stash entry was made, since no candidate was seen to pass.")
        if report.revert and self.patch:
            _write(self.patch, patch_of(repository, report, report.revert))
            if self.patch != STDOUT:
                patch_file = self.patch
                notes.append(f"Wrote {self.patch}, which {what}.")
        if report.revert and self.stash:
            stash = stash_revert(repository, report, report.revert)
            notes.append(f"Added stash@{{0}}, which {what}.")
        advice = advise(repository, report, patch_file, stash)
        if self.html:
            from git_diffbisect.report.as_html import as_html

            _write(self.html, as_html(*shared(repository, report, advice)).encode())
            notes += [f"Wrote {self.html}."] * (self.html != STDOUT)
        if self.markdown:
            from git_diffbisect.report.as_markdown import as_markdown

            _write(self.markdown, as_markdown(*shared(repository, report, advice)).encode())
            notes += [f"Wrote {self.markdown}."] * (self.markdown != STDOUT)
        if self.json_output:
            click.echo(as_json(report, advice))
        elif trailers:
            click.echo(trailers)
        else:
            text = as_text(repository, report, replace(advice, notes=tuple(notes)))
            _print(repository, text, err=bool(self._stdout_takers()))
            return
        for note in notes:
            click.echo(printable(note), err=True)

    def deliver_triage(self, repository: "Repository", report: "Report") -> None:
        from git_diffbisect.report.advice import Advice
        from git_diffbisect.report.as_json import as_json
        from git_diffbisect.report.masking import shared
        from git_diffbisect.report.triage import triage_markdown, triage_text

        if self.markdown:
            _write(self.markdown, triage_markdown(shared(repository, report, None)[0]).encode())
        if self.json_output:
            click.echo(as_json(report, Advice()))
        else:
            _print(repository, triage_text(report), err=bool(self._stdout_takers()))

    def _stdout_takers(self) -> list[str]:
        wants = {
            "--json": self.json_output,
            "--trailers": self.trailers,
            **{f"{option} -": path == STDOUT for option, path in self._files.items()},
        }
        return [option for option, wanted in wants.items() if wanted]


def _unwritable(path: str) -> str | None:
    if not os.path.basename(path) or os.path.isdir(path):
        return "that is not the name of a file"
    if os.path.exists(path):
        return None if os.access(path, os.W_OK) else "the file is read-only"
    real = Path(os.path.realpath(path))
    if not real.parent.is_dir():
        return "its folder does not exist"
    try:  # permissions alone do not tell of a read-only mount or too long a name
        real.touch(exist_ok=False)
        real.unlink()
    except OSError as error:
        return str(error.strerror).lower()
    return None


def _write(path: str, data: bytes) -> None:
    if path == STDOUT:
        click.echo(data, nl=False)
        return
    try:
        Path(path).write_bytes(data)
    except OSError as error:
        raise RuntimeFault(
            "unwritable-output",
            f"Could not write '{path}': {error.strerror}. The result is not lost: "
            "`git diffbisect show` takes the same output options.",
        ) from error


def _print(repository: "Repository", text: str, *, err: bool) -> None:
    stream = sys.stderr if err else sys.stdout
    is_terminal = str(stream.isatty()).lower()
    color = (
        not os.environ.get("NO_COLOR")
        and repository.text("config", "--get-colorbool", "color.diff", is_terminal) == "true"
    )
    showable = text.encode(stream.encoding, "backslashreplace").decode(stream.encoding)
    click.echo(showable, err=err, color=color)
