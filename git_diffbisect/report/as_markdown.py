"""The report for a pull request's comment or a job's summary.

Code and test output appear only in code spans and fenced blocks. A backslash would do against
markup, but a forge would still turn @name, #12 and :word: into a mention, a link and a picture.
"""

import re
from collections.abc import Iterator

from git_diffbisect.report import numbers, wording
from git_diffbisect.report.advice import Advice
from git_diffbisect.report.diffs import diff_text
from git_diffbisect.report.leftovers import leftovers
from git_diffbisect.report.model import Breakage, Hunk, Report
from git_diffbisect.text import counted, first_few, listed, printable, shortened, without_escapes

MAX_BYTES = 65_000  # GitHub allows a comment 65,536 characters
MAX_CULPRITS = 20
MAX_CAUSES = 10
MAX_TESTS = 10
MAX_DIFF_LINES = 40
MAX_WIDTH = 200
MAX_SENTENCE = 600

_PLAIN_WORD = re.compile(r"\(?(?:[A-Za-z][A-Za-z0-9']*|[\d,.]+%?|±)\)?,?")
_NO_ROOM = "The rest does not fit here; `git diffbisect show --json` has it all."


def as_markdown(report: Report, advice: Advice) -> str:
    """The answer and its proof are always there. The rest is, as far as there is room."""
    start = [f"### {_sentence(wording.headline(report))}", _sentence(wording.stopped(report))]
    start += map(_sentence, leftovers(report))
    end = [*_proof(report)]
    if advice.failure_command and len(advice.failure_command) <= MAX_SENTENCE:
        end += [_sentence(advice.failure_purpose), fenced(advice.failure_command, "sh")]
    hunks = report.named(report.blamed)
    others = list(dict.fromkeys(h for cause in report.causes for h in report.companions(cause)))
    details = [
        *(_culprit(report, hunk) for hunk in hunks[:MAX_CULPRITS]),
        _more(len(hunks) - MAX_CULPRITS, "hunk"),
        *(_cause(report, cause) for cause in report.causes[:MAX_CAUSES]),
        _more(len(report.causes) - MAX_CAUSES, "cause"),
        *(_culprit(report, hunk, wording.role(report, hunk)) for hunk in others[:MAX_CULPRITS]),
    ]
    for shown in range(len(details), -1, -1):
        middle = details[:shown] + [_NO_ROOM] * (shown < len(details))
        for patch in _patch_choices(report):
            text = "\n\n".join(filter(None, [*start, *middle, *end, patch])) + "\n"
            if len(text.encode()) <= MAX_BYTES:
                return text
    return f"{start[0]}\n\n{_NO_ROOM}\n"


def fenced(text: str, language: str = "text") -> str:
    """A block of code that nothing in the text can close."""
    fence = "`" * max(3, _most_backticks(text) + 1)
    return "\n".join(
        [fence + language, *map(printable, text.removesuffix("\n").split("\n")), fence]
    )


def code(text: str) -> str:
    ticks, padding = "`" * (_most_backticks(text) + 1), " " * ("`" in text)
    return f"{ticks}{padding}{printable(text)}{padding}{ticks}"


def _most_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _sentence(text: str) -> str:
    """A sentence may quote the user's names, so all but its plain words are set as code."""

    def safe(word: str) -> str:
        stem, mark = (word[:-1], word[-1]) if word[-1] in ".,:;" else (word, "")
        if not stem or _PLAIN_WORD.fullmatch(stem):
            return word
        if stem.startswith("(--"):
            return f"({safe(word[1:])}"
        return code(stem[1:-1] if re.fullmatch("`[^`]+`", stem) else stem) + mark

    words = re.findall(r"`[^`]+`[.,:;]?(?= |$)|[^ ]+", printable(shortened(text, MAX_SENTENCE)))
    return " ".join(map(safe, words))


def _more(number: int, noun: str) -> str:
    return f"And {counted(number, f'more {noun}')}." if number > 0 else ""


def _clipped(lines: list[str], most: int) -> str:
    rest = [f"... {counted(len(lines) - most, 'more line')}"] * (len(lines) > most)
    return "\n".join(shortened(line, MAX_WIDTH) for line in lines[:most] + rest)


def _culprit(report: Report, hunk: Hunk, role: str = "") -> str:
    role, side = "suspect" if report.cluster else role, hunk.side and f"from {hunk.side}"
    labels = list(filter(None, [hunk.id, role, side, numbers.share(report, hunk)]))
    if commits := [commit[:10] for commit in hunk.commits]:
        labels.append(f"written in {listed(commits, most=3)}")
    blocks = [f"#### {code(wording.place(hunk))} ({', '.join(labels)})"]
    if hunk.upgrade:
        blocks.append(code(str(hunk.upgrade)))
    if (diff := report.diffs.get(hunk.id)) and diff.where_to_look:
        rows = [f"{line.number or '':>5} {line.text}" for line in diff.where_to_look]
        blocks += [wording.where_to_look(diff), fenced(_clipped(rows, MAX_DIFF_LINES))]
    elif diff:
        blocks.append(fenced(_clipped(diff_text(diff).split("\n")[:-1], MAX_DIFF_LINES), "diff"))
    return "\n\n".join(blocks)


def _cause(report: Report, cause: Breakage) -> str:
    said = [without_escapes(cause.summary), *cause.values]
    tests = [f"- {code(shortened(name, MAX_WIDTH))}" for name in cause.tests[:MAX_TESTS]]
    blocks = [
        f"#### The failure behind {', '.join(first_few(report.ids(cause.culprits)))}",
        fenced(_clipped(said, len(said))) if cause.summary else "",
        f"It concerns {counted(len(cause.tests), wording.check(report))}:" if tests else "",
        "\n".join(tests),
        _more(len(cause.tests) - MAX_TESTS, wording.check(report)),
        _sentence(wording.witness(report, cause)),
    ]
    return "\n\n".join(filter(None, blocks))


def _proof(report: Report) -> Iterator[str]:
    sentences = [
        numbers.levels(report),
        wording.evidence(report),
        wording.alternatives(report),
        wording.sides_alone(report),
        wording.moved_along(report),
        wording.then_install(report),
        wording.inside_places(report),
        wording.unproven(report),
        wording.only_tests(report),
        wording.set_apart(report),
        wording.kept(report),
        wording.from_record(report),
        wording.misled(report),
        f"Compared {wording.compared(report)}: {wording.effort(report)}",
        wording.way_on(report),
    ]
    yield "#### Proof"
    yield "\n".join(f"- {_sentence(sentence)}" for sentence in sentences if sentence)


def _patch_choices(report: Report) -> Iterator[str]:
    """The patch, if a page can hold it byte for byte, and then a way to get it otherwise."""
    if report.revert is None:
        yield ""
        return
    if report.revert.holds_secret:
        yield "The patch is left out, because it would show a secret; `--patch FILE` writes it."
        return
    patch = report.revert.patch.decode(errors="surrogateescape") if report.revert.patch else ""
    if 0 < len(patch) < MAX_BYTES and all(printable(line) == line for line in patch.split("\n")):
        summary = "<summary>The patch, for <code>git apply</code></summary>"
        yield f"<details>\n{summary}\n\n{fenced(patch, 'diff')}\n\n</details>"
    yield "The patch is too large for this page, or is not plain text; `--patch FILE` writes it."
