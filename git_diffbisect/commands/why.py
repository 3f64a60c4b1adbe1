"""`why`: what the history says about the paths that the user typed, or the last culprits."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.history.commits import History
from git_diffbisect.history.records.index import Decision
from git_diffbisect.history.records.section import Section, section, statements
from git_diffbisect.history.records.survey import Names, Survey, survey
from git_diffbisect.text import printable

SCHEMA_VERSION = 1

_SHALLOW = (
    "The history is incomplete in this shallow clone, so records may be missing; "
    "run `git fetch --unshallow`."
)


@dataclass(frozen=True)
class PathHistories:
    sections: Sequence[Section]
    warnings: Sequence[str]
    is_incomplete: bool
    retired: bool

    def as_text(self) -> str:
        return "\n\n".join(each.text for each in self.sections)

    def as_json(self) -> str:
        paths = [
            {
                "path": each.path or ".",
                "text": each.text,
                "records": [self._record(record) for record in each.records],
                "omitted": each.omitted,
                "omittedRecords": each.omitted_records,
            }
            for each in self.sections
        ]
        about = {"incomplete": self.is_incomplete, "warnings": self.warnings}
        return json.dumps({"schemaVersion": SCHEMA_VERSION, "paths": paths, **about})

    def _record(self, record: Decision) -> dict[str, object]:
        trailers = statements(record, retired=self.retired)
        return {
            "id": record.id,
            "status": record.status,
            "needsReview": record.needs_review,
            "commit": record.commit.id,
            "date": record.commit.date,
            "trailers": [{"key": key, "value": value} for key, value in trailers],
        }


def ask(
    repository: Repository, typed: Sequence[str], budget: int, *, retired: bool
) -> PathHistories:
    if typed:
        paths = [_from_root(repository, path) for path in typed]
        found = survey(History(repository), _with_staged_renames(repository, paths))
    else:
        found = _about_last_culprits(repository)
    warnings = [*found.warnings, *[_SHALLOW] * found.is_incomplete]
    warnings += [
        f"'{printable(facts.path)}' is neither in the history nor on disk; check its spelling."
        for facts in found.facts
        if not (facts.commits or facts.origins or os.path.lexists(repository.root / facts.path))
    ]
    sections = [section(facts, budget, retired=retired) for facts in found.facts]
    return PathHistories(sections, warnings, found.is_incomplete, retired)


def _about_last_culprits(repository: Repository) -> Survey:
    # Imported here, since the result's classes take a tenth of a second to load.
    from git_diffbisect.report.model import names_by_path
    from git_diffbisect.report.store import NoResultError, load_last

    way_on = "name a path, as in `git diffbisect why FILE`"
    try:
        report = load_last(repository)
    except NoResultError as error:
        raise Refusal(error.code, f"No search has finished here yet; {way_on}.") from None
    culprits = report.named(report.culprits)
    if not culprits:
        raise Refusal("no-culprits", f"The last search confirmed no culprit; {way_on}.")
    found = survey(History(repository, report.sides.tips), names_by_path(culprits))
    origins = [
        (hunk, report.commits[name])
        for hunk in culprits
        if hunk.id in report.diffs
        for name in report.diffs[hunk.id].replaces
    ]
    facts = [
        replace(each, origins=[(hunk.id, c) for hunk, c in origins if hunk.path == each.path])
        for each in found.facts
    ]
    return replace(found, facts=facts)


def _from_root(repository: Repository, typed: str) -> str:
    if not typed:
        raise Refusal("usage", "An empty string is not a path; use . for this whole folder.")
    path = Path(os.path.normpath(repository.root / repository.prefix / typed))
    # An absolute path may reach the checkout through a symlink. Its last part may be tracked.
    for spelling in (path, Path(os.path.realpath(path.parent), path.name), os.path.realpath(path)):
        if Path(spelling).is_relative_to(repository.root):
            return "/".join(Path(spelling).relative_to(repository.root).parts)
    raise Refusal(
        "outside-repository", f"'{typed}' is outside this repository; cd into the one that has it."
    )


def _with_staged_renames(repository: Repository, paths: Sequence[str]) -> Names:
    former = {}
    if head := repository.resolve("HEAD"):
        renames = ("diff-index", "--cached", "-M", "--diff-filter=R", "--name-status", "-z")
        fields = split_nul(repository.run(*renames, head, "--"))
        former = dict(zip(fields[2::3], fields[1::3], strict=True))
    return {path: {path, former.get(path, path)} for path in paths}
