"""What the history says about the paths of a search's culprits."""

from collections.abc import Sequence
from dataclasses import replace

from git_diffbisect.diff.sides import Sides, Source
from git_diffbisect.errors import Refusal
from git_diffbisect.git import GitError, Repository
from git_diffbisect.history.history import Citation, History
from git_diffbisect.history.records import may_hold_record
from git_diffbisect.history.section import section
from git_diffbisect.history.survey import Names, Survey, survey
from git_diffbisect.report.model import Hunk
from git_diffbisect.report.store import load_last

REPORT_BUDGET = 800


def about_last_culprits(repository: Repository) -> Survey:
    way_on = "name a path, as in `git diffbisect why FILE`"
    try:
        report = load_last(repository)
    except Refusal as error:
        if error.code != "no-result":
            raise
        raise Refusal(error.code, f"No search has finished here yet; {way_on}.") from None
    culprits = report.named(report.culprits)
    if not culprits:
        raise Refusal("no-culprits", f"The last search confirmed no culprit; {way_on}.")
    found = survey(_history_of(repository, report.sides), _names_of(culprits))
    origins = [
        (hunk, Citation(name, report.commits[name].date, report.commits[name].subject))
        for hunk in culprits
        if hunk.id in report.diffs
        for name in report.diffs[hunk.id].replaces
    ]
    facts = [
        replace(each, origins=[(hunk.id, c) for hunk, c in origins if hunk.path == each.path])
        for each in found.facts
    ]
    return replace(found, facts=facts)


def records_for_report(
    repository: Repository, sides: Sides, culprits: Sequence[Hunk]
) -> dict[str, str]:
    """The text of `why` for each of the culprits' paths that has an active record."""
    if not culprits:
        return {}
    try:
        history = _history_of(repository, sides)
        if not any(map(may_hold_record, [*history.messages, *history.notes.values()])):
            return {}
        found = survey(history, _names_of(culprits))
    except GitError:  # a partial clone that cannot fetch; the finding matters more
        return {}
    sections = (section(facts, REPORT_BUDGET) for facts in found.facts)
    return {each.path: each.text for each in sections if each.records}


def _history_of(repository: Repository, sides: Sides) -> History:
    """That of HEAD, and of a searched range, which may be on another branch."""
    is_range = sides.source is Source.COMMIT
    return History(repository, ["HEAD", sides.full_commit] if is_range else ["HEAD"])


def _names_of(hunks: Sequence[Hunk]) -> Names:
    return {hunk.path: {hunk.path, hunk.old_path or hunk.path} for hunk in hunks}
