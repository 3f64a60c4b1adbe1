"""The answer of `triage`, as text and as Markdown."""

from collections.abc import Iterator

from git_diffbisect.report import wording
from git_diffbisect.report.as_markdown import code
from git_diffbisect.report.model import Report
from git_diffbisect.text import counted, printable, shortened

MAX_TESTS = 25  # of each group
MAX_WIDTH = 200


def is_clear(report: Report) -> bool:
    """Whether the changes neither broke a test nor brought one that fails."""
    tests = report.tests
    return bool(tests and not (tests.broken or tests.never_passed or report.stop))


def triage_text(report: Report) -> str:
    groups = (
        "\n  ".join([f"{title}:", *map(printable, names)]) for title, names in _groups(report)
    )
    return "\n\n".join([_headline(report), *groups, _closing(report)])


def triage_markdown(report: Report) -> str:
    groups = (
        "\n- ".join([f"#### {title}\n", *map(code, names)]) for title, names in _groups(report)
    )
    return "\n\n".join([f"### {_headline(report)}", *groups, _closing(report)]) + "\n"


def _headline(report: Report) -> str:
    tests = report.tests
    if report.stop or not tests:
        return "No result: the runs were stopped before every test was sorted."
    if is_clear(report):
        return "The changes broke no test."
    broke = f"The changes broke {counted(len(tests.broken), 'test') if tests.broken else 'no test'}"
    new = counted(len(tests.never_passed), "new test")
    return f"{broke}, and have {new} failing." if tests.never_passed else f"{broke}."


def _groups(report: Report) -> Iterator[tuple[str, list[str]]]:
    tests = report.tests
    assert tests
    for title, names in (
        ("Broken by the changes", tests.broken),
        ("New, and failing", tests.never_passed),
        ("Already failing on base", tests.already_failing),
        ("Flaky", tests.flaky),
    ):
        rest = [f"... and {len(names) - MAX_TESTS:,} more"] * (len(names) > MAX_TESTS)
        if names:
            yield title, [*(shortened(name, MAX_WIDTH) for name in names[:MAX_TESTS]), *rest]


def _closing(report: Report) -> str:
    advice = " To find the cause, run the same command with `run` in place of `triage`."
    return wording.effort(report) + advice * bool(report.tests and report.tests.broken)
