"""The first lines of a report: whether the command passes after the revert, and if not, why."""

from collections.abc import Iterator

from git_diffbisect.report.model import Breakage, Report, TestNames
from git_diffbisect.report.wording import MAX_TESTS, place, test_list
from git_diffbisect.text import counted, listed


def leftovers(report: Report) -> list[str]:
    leads = (_lead(report, lead) for lead in report.leads[:MAX_TESTS])
    return [*(_sentences(report, report.tests) if report.tests else ()), *leads]


def _lead(report: Report, lead: Breakage) -> str:
    places = listed([f"{place(hunk)} ({hunk.id})" for hunk in report.named(lead.culprits)], most=3)
    return f"One failure goes away with {places} {report.words.switched}: {lead.summary}"


def _sentences(report: Report, tests: TestNames) -> Iterator[str]:
    change, failing = report.words.remedy, report.still_failing
    if failing and report.suspects:
        count = counted(len(failing), "finding" if tests.are_findings else "test")
        yield f"The command still does not exit 0 after the {change}, because of {count}."
    sorted_out = {*tests.lost, *tests.already_failing, *tests.never_passed, *tests.flaky}
    if unsorted := [name for name in failing if name not in sorted_out]:
        yield f"Still failing, and not explained: {test_list(unsorted)}."
    if tests.lost:
        what = "It fails" if len(tests.lost) == 1 else "They fail"
        other = report.words.passing_side
        yield (
            f"The {change} loses {counted(len(tests.lost), 'passing test')}: "
            f"{test_list(tests.lost)}. {what} {other} too, or cannot run there."
        )
    if tests.already_failing:
        yield _already_failing(report, tests)
    if tests.never_passed:
        side = report.words.passing_side
        yield f"Never passed, {side} or with any {change} tried: {test_list(tests.never_passed)}."
    if tests.flaky:
        yield f"Flaky, and ignored: {test_list(tests.flaky)}. The same code passed and failed."
    if tests.not_run:
        count = counted(len(tests.not_run), "passing test")
        yield f"With the {change}, {count} did not run: {test_list(tests.not_run)}."
    if tests.stopped_early:
        yield "The runner stopped at a failure, so later tests did not run, and may be broken."


def _already_failing(report: Report, tests: TestNames) -> str:
    names, state = test_list(tests.already_failing), "reported" if tests.are_findings else "failing"
    sentence = report.words.on_both_sides[report.dependencies.base_had_new_packages]
    return sentence.format(state=state, names=names)
