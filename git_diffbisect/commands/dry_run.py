"""What a search would do, found out without running any of the user's commands."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from git_diffbisect.commands.dependencies.packages import Packages
from git_diffbisect.commands.searches import Keeping, Searches
from git_diffbisect.diff import Changes, Kind, Region, Source
from git_diffbisect.diff.regions import header_start
from git_diffbisect.ecosystems.environment import Treatment
from git_diffbisect.probe.host import HostBackend
from git_diffbisect.probe.options import Probing
from git_diffbisect.report.as_json import upgrade_keys
from git_diffbisect.report.wording import relative
from git_diffbisect.search.settings import Settings
from git_diffbisect.subset import Subset
from git_diffbisect.text import counted, listed, printable, shell_word
from git_diffbisect.worktree.ignored import IgnoredFiles
from git_diffbisect.worktree.job import Project


@dataclass(frozen=True)
class DryRun:
    changes: Changes
    kept: Subset
    always_kept: Subset  # of those: the ones that stay even if base fails with them
    steps: list[str]  # what is copied, installed and run, as sentences

    @classmethod
    def of(cls, changes: Changes, keep: Keeping, options: Probing) -> "DryRun":
        keepable = Searches(changes, keep, Settings(), options.recipe.command).problem.keepable
        installs = Packages(changes, options.recipe).forecast()
        steps = [*_worktree_steps(changes, options), *installs, *_command_steps(options)]
        return cls(changes, keepable[0], keepable[-1], steps)

    def as_text(self) -> str:
        sides, everything = self.changes.sides, self.changes.everything
        names = {Source.WORKING_TREE: "the working tree", Source.INDEX: "the index"}
        full = names.get(sides.source, "the merge" if sides.parents else sides.last_commit[:10])
        base = sides.base_commit[:10] if sides.base_commit else "the empty tree"
        groups = {
            f"Would search {{}}, from {base} to {full}:": everything - self.kept,
            "Would keep {} applied in every probe:": self.always_kept,
            "Would keep {} applied, unless base fails that way:": self.kept - self.always_kept,
        }
        blocks = [
            [title.format(counted(len(hunks), "hunk")), *self._rows(hunks)]
            for title, hunks in groups.items()
            if hunks
        ]
        blocks += [self.steps, ["This was a dry run: no command was run."]]
        return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks)

    def as_json(self) -> str:
        regions = self.changes.in_order(self.changes.everything)
        return json.dumps(
            {
                "schemaVersion": 1,
                "status": "dry-run",
                "regions": list(map(_as_object, regions)),
                "kept": self.changes.ids(self.kept),
                "steps": self.steps,
            }
        )

    def _rows(self, hunks: Subset) -> Iterator[str]:
        width = len(f"H{len(self.changes.everything)}")
        for region in self.changes.in_order(hunks):
            place, what = relative(region.path, self.changes.repository.prefix), str(region.kind)
            if region.kind is Kind.REGION:
                place += f":{max(header_start(region.new), 1)}"
                what = f"-{len(region.old)} +{len(region.new)}"
            yield f"  {region.id:<{width}}  {place}  {region.upgrade or what}"


def _as_object(region: Region) -> dict[str, object]:
    return {
        "id": region.id,
        "kind": region.kind,
        "path": region.path,
        "oldStart": header_start(region.old),
        "oldLines": len(region.old),
        "newStart": header_start(region.new),
        "newLines": len(region.new),
        "commits": [],
        **(upgrade_keys(region.upgrade) if region.upgrade else {}),
    }


def _worktree_steps(changes: Changes, options: Probing) -> list[str]:
    """Opening the host's backend chooses the isolation and measures the copy, but makes none."""
    recipe, placement = options.recipe, options.placement
    if placement.backend == "dask":
        sent = f" and {listed(placement.send)}" if placement.send else ", and no ignored file"
        return [f"Would send the Dask workers the project{sent}."]
    if placement.confinement or recipe.keep_worktrees:
        recipe = replace(recipe, isolation="copy", keep_worktrees=False)
    ignored, notes = IgnoredFiles.of(changes.repository, recipe), list[str]()
    project = Project(changes.repository, changes.sides.full_commit)
    with closing(HostBackend(project, ignored, 1, notes.append)) as backend:
        isolation = backend.isolation
    if isolation == "overlay":
        seen = sorted({*ignored.paths, *ignored.treatments}.intersection(ignored.topmost))
        shown = f" They would see the ignored {listed(seen)}." if seen else ""
        steps = [f"Would run probes over overlays, which need no copy of ignored files.{shown}"]
    else:
        box = f", in containers of {placement.confinement.image}" if placement.confinement else ""
        steps = [f"Would run probes in copies of the project{box}.", *(f"  {n}" for n in notes)]
        if replaced := ignored.treated(Treatment.REPLACED):
            steps.append(f"  Making a private environment in place of {listed(replaced)}")
    if ignored.linked:
        steps.append(f"Would share with probes, which can change them: {listed(ignored.linked)}")
    return steps


def _command_steps(options: Probing) -> Iterator[str]:
    recipe = options.recipe
    if recipe.setup:
        yield f"Would run once in each worktree: {recipe.setup}"
    if recipe.build:
        yield f"Would run before each probe: {recipe.build}"
    if recipe.command:
        yield f"Would run as the test: {' '.join(map(shell_word, recipe.command))}"
