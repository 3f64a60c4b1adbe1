"""What is said while a search runs: each probe in a few words, and the first answer."""

from git_diffbisect.diff import Changes
from git_diffbisect.diff.regions import header_start
from git_diffbisect.report.wording import relative
from git_diffbisect.search.model import Probe, Purpose
from git_diffbisect.subset import Subset
from git_diffbisect.text import counted, shortened

_MAX_NAMED = 3
_MAX_LINES = 4  # of each side of a hunk
_MAX_WIDTH = 120


def candidate_of(changes: Changes, probe: Probe) -> str:
    applied = changes.everything - probe.off - probe.kept
    if probe.commit:
        words = f"commit {probe.commit[:10]}"
    elif not probe.off:
        words = f"all {counted(len(applied), 'hunk')} applied" if len(applied) > 1 else "full"
    elif probe.purpose is Purpose.BASE:
        words = f"base, keeping {named(changes, applied)}" if applied else "base"
    elif probe.purpose is Purpose.WITNESS:
        words = f"base with {named(changes, applied)}"
    else:
        words = f"{named(changes, probe.off)} reverted"
    return words


def preview(changes: Changes, revert: Subset) -> str:
    """A cure as soon as it is known. The runs that confirm it may take minutes."""
    done = "applied" if changes.onto_base else "reverted"
    lines = [f"Not yet confirmed: the failure is gone with {named(changes, revert)} {done}."]
    for region in changes.in_order(revert)[:_MAX_NAMED]:
        path, line = relative(region.path, changes.repository.prefix), header_start(region.new)
        lines.append(f"  {region.upgrade or path}{f':{line}' if line else ''}  {region.id}")
        for sign, texts in zip(
            "-+", ([], []) if region.upgrade else changes.text(region), strict=True
        ):
            shown = (text.decode(errors="replace").rstrip() for text in texts[:_MAX_LINES])
            lines += (f"    {sign} {shortened(text, _MAX_WIDTH)}" for text in shown)
            lines += [f"    {sign} ..."] * (len(texts) > _MAX_LINES)
    return "\n".join(lines)


def with_manner(words: str, probe: Probe) -> str:
    if probe.focus:
        # A report of failures may name one file for each runner that could have run it.
        size = len({(test.suite, test.name, test.ordinal) for test in probe.focus})
        return f"{words}, {counted(size, 'test' if probe.focus[0].name else 'suite')}"
    return f"{words}, again" if probe.attempt and not probe.commit else words


def named(changes: Changes, regions: Subset) -> str:
    if len(regions) > _MAX_NAMED:
        hunks = regions & changes.everything
        kinds = {"hunk": hunks, "piece": regions - hunks}
        return " and ".join(counted(len(some), kind) for kind, some in kinds.items() if some)
    return ", ".join(changes.ids(regions))
