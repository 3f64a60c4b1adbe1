"""The sentences of a report, worded once for the terminal and the page."""

import os
import shlex
from collections.abc import Sequence

from git_diffbisect.diff.merging import MergeSide
from git_diffbisect.diff.sides import Source
from git_diffbisect.report import numbers
from git_diffbisect.report.model import Breakage, Diff, Hunk, Report
from git_diffbisect.search.model import Stop, Verdict
from git_diffbisect.subset import Subset
from git_diffbisect.text import counted, first_few, listed, shortened

MAX_COMMAND_LENGTH = 60
MAX_TESTS = 3
MAX_TEST_LENGTH = 90

# Why the search stopped, and what to add to the same command in order to go on.
_STOPS = {
    Stop.PROBES: (
        "The search used up its budget of test runs.",
        "run it again with --resume and a larger --max-probes",
    ),
    Stop.DURATION: (
        "The search ran out of time.",
        "run it again with --resume and a longer --max-duration",
    ),
    Stop.INTERRUPT: ("The search was interrupted.", "run it again with --resume"),
    Stop.FAST: ("The one pass of --fast ended here.", "run it again without --fast"),
    Stop.UNRESOLVED: (
        "The smaller reverts could not be tested.",
        "run it again with --resume and --minimal, or with a longer --timeout if probes timed out",
    ),
    Stop.NEVER_PASSED: (
        "No test that passes on base is broken.",
        "fix the new tests, or write the code that they expect",
    ),
}


def headline(report: Report) -> str:
    total = counted(len(report.regions), "hunk")
    if report.culprits:
        count, them = len(report.blamed), "it" if len(report.blamed) == 1 else "them"
        if others := report.culprits - report.blamed:
            them += f" and {counted(len(others), 'hunk')} of tests"
        share = f"{counted(count, 'hunk')} among {len(report.regions):,}"
        if any(hunk.id != hunk.whole_id for hunk in report.named(report.blamed)):
            share = f"{counted(count, 'piece')} among {total}"
        facts = {"culprits": counted(count, "culprit"), "total": total, "share": share}
        return report.words.headline.format(**facts, verdict=_verdict(report), them=them)
    if report.cluster:
        size = counted(len(report.cluster), "suspect")
        what = report.words.answer
        return f"No {what} is confirmed. A cluster of {size} is left, out of {total}."
    if report.stop is Stop.NEVER_PASSED:
        return f"No {report.words.hunk} was found among {total}."
    change = report.words.remedy
    return f"No result: the search stopped before any {change} among {total} was shown to pass."


def _verdict(report: Report) -> str:
    command = shlex.join(report.command)
    if not command:
        return "you found it good"
    if change := numbers.change(report):
        return change
    if report.tests and (report.still_failing or not report.passes):
        if report.tests.are_findings:
            return f"the {report.words.findings} findings are gone"
        return f"the {report.words.tests} tests pass"
    return f"`{command}` passes" if len(command) <= MAX_COMMAND_LENGTH else "the test passes"


def _stop(report: Report, stop: Stop) -> tuple[str, str]:
    return report.words.disagreement if stop is Stop.DISAGREEMENT else _STOPS[stop]


def stopped(report: Report) -> str:
    if report.stop is None:
        return ""
    why, _ = _stop(report, report.stop)
    if report.culprits:
        return f"{why} The {report.words.remedy} holds, but the search had more to check."
    return f"{why} Some of these may be innocent." if len(report.cluster) > 1 else why


def way_on(report: Report) -> str:
    """How to finish a search that stopped early."""
    if report.stop is None:
        return ""
    if not report.command:
        return "To narrow it down, take back a skip or a doubtful answer: git diffbisect undo"
    return f"To finish the search, {_stop(report, report.stop)[1]}."


def witness(report: Report, cause: Breakage) -> str:
    names = listed(report.ids(cause.witness))
    if not cause.witness:
        return ""
    is_everything = len(cause.witness | report.kept) == len(report.regions)
    if report.words.witness:
        return "" if is_everything else report.words.witness.format(names)
    first, *others = {hunk.side for hunk in report.named(cause.witness)}
    if first and not others and report.kept and report.side_verdicts.get(first) is Verdict.PASS:
        return f"Base fails with {names} and the hunks that were kept."
    fail = report.words.makes_base
    if len(cause.witness) == 1:
        return f"{names} alone is enough to make base {fail}."
    if cause.witness_minimal:
        return f"{names} make base {fail} together, and each of them is needed."
    hint = " (--minimal finds out)" if report.command else ""
    if is_everything:
        return f"Less than the whole diff may be enough to make base {fail}{hint}."
    return f"{names} make base {fail} together; not all of them may be needed{hint}."


def where_to_look(diff: Diff) -> str:
    changed = counted(diff.removed + diff.added, "changed line")
    return f"Of its {changed}, the broken tests ran these. Look here first; no more is proven."


def role(report: Report, hunk: Hunk) -> str:
    """Why a hunk that is no culprit is shown."""
    return "kept in every probe" if hunk.index in report.kept else "in the witness"


def origin(report: Report, hunk: Hunk) -> str:
    """The side of a merge that a hunk came from."""
    if not report.sides.parents:
        return ""
    return f"from {_side(report, hunk.side)}" if hunk.side else "written in the merge itself"


def sides_alone(report: Report) -> str:
    verdicts = report.side_verdicts
    if list(verdicts.values()) == [Verdict.PASS] * len(MergeSide):
        return f"Each side passes by itself: {listed([_side(report, side) for side in verdicts])}."
    said = {
        Verdict.PASS: "passes by itself",
        Verdict.FAIL: "already fails by itself, without the merge",
        Verdict.UNRESOLVED: "could not be tested by itself",
    }
    sentences = (f"{_side(report, side)} {said[verdict]}." for side, verdict in verdicts.items())
    return " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences)


def _side(report: Report, side: MergeSide) -> str:
    return f"{side} ({report.sides.parents[list(MergeSide).index(side)].name})"


def alternatives(report: Report) -> str:
    choices = ["+".join(first_few(report.ids(choice))) for choice in report.alternatives]
    if not choices:
        return ""
    doing = report.words.switching.capitalize()
    if len(choices) == 1:
        return f"{doing} only {choices[0]} also passes."
    any_one = "either one" if len(choices) == 2 else "any one"
    return f"{doing} {any_one} is enough: {listed(choices, 'or')}."


def only_tests(report: Report, folder: str = "") -> str:
    """With no results for each test, there is no telling whether a new test or an old one fails."""
    if not report.never_passed:
        return ""
    return report.words.only_tests.format(_paths(report, report.never_passed, folder))


def set_apart(report: Report, folder: str = "") -> str:
    """The changed tests that are part of the revert, but are not to blame."""
    hunks = report.named(report.suspects - report.blamed)
    if not hunks:
        return ""
    places = listed([f"{place(hunk, folder)} ({hunk.id})" for hunk in hunks])
    return f"So that the other tests can run, the {report.words.takes_along} tests: {places}."


def inside(report: Report) -> str:
    if not (found := report.inside):
        return ""
    if not found.culprits:
        return f"Nothing was found inside {found.package}. {found.obstacle}"
    total = counted(sum(hunk.id == hunk.whole_id for hunk in found.hunks), "hunk")
    return (
        f"Inside {found.package}, the test passes with {len(found.culprits):,} of {total} "
        f"{report.words.switched} ({counted(found.runs, 'test run')} in it):"
    )


def inside_places(report: Report) -> str:
    found = report.inside
    places = [place(hunk) for hunk in found.hunks if hunk.id in found.culprits] if found else []
    return f"{inside(report)} {listed(places)}".strip()


def then_install(report: Report) -> str:
    install = report.dependencies.install
    return install and f"Afterwards, install the packages with `{install}`."


def moved_along(report: Report) -> str:
    upgrades = [str(upgrade) for upgrade in report.dependencies.moved_along]
    return f"The old version also takes back {listed(upgrades)}." if upgrades else ""


def broke(report: Report, cause: Breakage) -> str:
    is_said = len(cause.tests) == 1 and cause.summary.startswith(cause.tests[0])
    if not cause.tests or is_said or cause.culprits <= report.never_passed:
        return ""
    noun = check(report)
    did = report.words.did[noun != "test"]
    return f"It {did} {counted(len(cause.tests), noun)}: {test_list(cause.tests)}."


def check(report: Report) -> str:
    """What the command reports one by one."""
    return "finding" if report.tests and report.tests.are_findings else "test"


def unproven(report: Report) -> str:
    if report.cluster and report.unproven and (needed := report.cluster - report.unproven):
        return (
            f"Probes showed that the {report.words.remedy} needs {listed(report.ids(needed))}. "
            f"They did not show that of {listed(report.ids(report.unproven))}."
        )
    if not report.unproven or report.cluster:
        return ""
    hint = " (--minimal finds out)" if report.command else ""
    return (
        f"Included on a hint alone: {listed(report.ids(report.unproven))}. Syntax or an earlier "
        f"probe suggests that the rest needs them, but no probe showed that{hint}."
    )


def from_record(report: Report) -> str:
    if not (report.tests and report.tests.from_record):
        return ""
    return "The list of broken tests came from the record of an earlier run, and may lack some."


def misled(report: Report) -> str:
    if not report.was_misled:
        return ""
    return (
        "The command leaves files that change its next run, so the search went on from clean "
        "state in every probe."
    )


def test_list(names: Sequence[str]) -> str:
    """The end of a long name tells more than its start."""
    ends = [shortened(name[::-1], MAX_TEST_LENGTH)[::-1] for name in names]
    return listed(ends, most=MAX_TESTS)


def kept(report: Report, folder: str = "") -> str:
    if not report.kept:
        return ""
    return f"{report.words.kept}: {_paths(report, report.kept, folder)}."


def evidence(report: Report) -> str:
    if report.suspects and report.tests and not report.passes:
        return (
            f"Not confirmed: the {report.words.tests} tests passed with this "
            f"{report.words.remedy}, but the whole command has not."
        )
    if not report.suspects or not report.passes:
        return ""
    times = {1: "once", 2: "twice"}.get(report.passes, f"{report.passes:,} times")
    label = "Confirmed" if report.culprits else "Seen"
    sure = ""
    if report.confidence is not None:
        # Rounded down, and never to certainty.
        sure = f", with {min(int(report.confidence * 1000 + 1e-9), 999) / 10:g}% confidence"
    if numbers.change(report):
        runs = counted(report.passes, "run")
        return f"{label}: {runs} with {reverted(report)} reverted, in turn with runs of full."
    if report.tests:
        label += (
            " as far as the runner went" if report.tests.stopped_early else " by the whole command"
        )
    if report.tests and report.still_failing:
        done = f"{reverted(report)} {report.words.switched}"
        left = "findings were left" if report.tests.are_findings else "tests failed"
        return f"{label}: with {done}, only ignored {left}{sure}."
    return f"{label}: passed {times} with {reverted(report)} {report.words.switched}{sure}."


def reverted(report: Report) -> str:
    """What the revert takes out."""
    if report.cluster:
        return "the whole cluster"
    return report.words.the_answer[len(report.culprits) != 1]


def effort(report: Report) -> str:
    tally = report.tally
    if not report.command:
        return f"{counted(tally.run, 'answer')}."
    minutes, seconds = divmod(round(tally.seconds), 60)
    time = f"{minutes} min {seconds} s" if minutes else f"{tally.seconds:.1f} s"
    focused = sum(probe.focused and not probe.memoized for probe in report.log)
    extras = [
        f"{focused:,} focused" if focused else "",
        f"{tally.resumed:,} resumed" if tally.resumed else "",
        f"{tally.speculative:,} more run ahead" if tally.speculative else "",
    ]
    aside = f" ({', '.join(filter(None, extras))})" if any(extras) else ""
    backend = report.backend.get("name", "host")
    where = "" if backend == "host" else f", on {backend}"
    return f"{counted(tally.run, 'test run')}{aside} in {time}{where}."


def compared(report: Report) -> str:
    sides = report.sides
    full = {Source.WORKING_TREE: "the working tree", Source.INDEX: "the index"}
    full[Source.MERGE] = f"the merge of {listed([parent.name for parent in sides.parents])}"
    base = sides.base_commit[:10] if sides.base_commit else "the empty tree"
    return f"{full.get(sides.source, sides.last_commit[:10])} against {base}"


def place(hunk: Hunk, folder: str = "") -> str:
    """path:line, as seen from the user's folder."""
    path = relative(hunk.path, folder)
    return f"{path}:{hunk.line}" if hunk.line else path


def relative(path: str, folder: str) -> str:
    return os.path.relpath(f"/{path}", f"/{folder}")


def _paths(report: Report, subset: Subset, folder: str) -> str:
    paths = dict.fromkeys(hunk.path for hunk in report.named(subset))
    return listed([relative(path, folder) for path in paths])
