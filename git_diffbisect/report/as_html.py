"""The report as one page that needs no other file and no network."""

import base64
import hashlib
import shlex
from collections import Counter
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from git_diffbisect import __version__
from git_diffbisect.report import numbers, probe_map, wording
from git_diffbisect.report.advice import Advice
from git_diffbisect.report.highlight import highlighted
from git_diffbisect.report.leftovers import leftovers
from git_diffbisect.report.model import Report
from git_diffbisect.text import counted, listed, printable, without_escapes

MAX_OPEN_DIFFS = 6
MAX_FILES = 20


def as_html(report: Report, advice: Advice) -> str:
    environment = Environment(
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(counted=counted, lines=_lines)
    script = _asset("page.js")
    suspects = report.named(report.blamed)
    is_crowd = bool(report.cluster) and len(suspects) > MAX_OPEN_DIFFS
    shown = [] if is_crowd else [hunk for hunk in suspects if hunk.id in report.diffs]
    rest = Counter(hunk.path for hunk in suspects if is_crowd or hunk.id not in report.diffs)
    return environment.from_string(_asset("page.html")).render(
        report=report,
        advice=advice,
        wording=wording,
        leftovers=leftovers(report),
        numbers=numbers,
        listed=listed,
        highlighted=highlighted,
        command=shlex.join(report.command),
        shown=shown,
        max_open=MAX_OPEN_DIFFS,
        rest=rest,
        max_files=MAX_FILES,
        map=probe_map.lay_out(report),
        width=probe_map.WIDTH,
        version=__version__,
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files("git_diffbisect.report").joinpath(name).read_text(encoding="utf-8")


def _visible(value: object) -> object:
    """Every value passes through here before it is escaped, so controls are spelled out."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _lines(output: str) -> Markup:
    return Markup("\n").join(map(printable, without_escapes(output).rstrip().splitlines()))
