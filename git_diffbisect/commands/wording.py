"""A probe in a few words."""

from git_diffbisect.diff import Changes
from git_diffbisect.search.model import Probe, Purpose
from git_diffbisect.subset import Subset
from git_diffbisect.text import counted

_MAX_NAMED = 3


def describe(changes: Changes, probe: Probe) -> str:
    applied = changes.everything - probe.off - probe.kept
    if probe.commit:
        words = f"commit {probe.commit[:10]}"
    elif not probe.off:
        words = f"all {counted(len(applied), 'hunk')} applied" if len(applied) > 1 else "full"
    elif probe.purpose is Purpose.BASE:
        words = f"base, keeping {_named(changes, applied)}" if applied else "base"
    elif probe.purpose is Purpose.WITNESS:
        words = f"base with {_named(changes, applied)}"
    else:
        words = f"{_named(changes, probe.off)} reverted"
    return _with_manner(words, probe)


def describe_for_fix(changes: Changes, probe: Probe) -> str:
    applied = changes.complement(probe.off) - probe.kept
    if not probe.off:
        words = "full"
    elif probe.purpose is Purpose.FULL:
        words = f"base, keeping {_named(changes, probe.kept)}" if probe.kept else "base"
    elif probe.purpose is Purpose.WITNESS:
        words = f"{_named(changes, probe.off)} reverted"
    else:
        words = f"base with {_named(changes, applied)}"
    return _with_manner(words, probe)


def _with_manner(words: str, probe: Probe) -> str:
    if probe.focus:
        return f"{words}, {counted(len(probe.focus), 'test' if probe.focus[0].name else 'suite')}"
    return f"{words}, again" if probe.attempt and not probe.commit else words


def _named(changes: Changes, regions: Subset) -> str:
    if len(regions) > _MAX_NAMED:
        hunks = regions & changes.everything
        kinds = {"hunk": hunks, "piece": regions - hunks}
        return " and ".join(counted(len(some), kind) for kind, some in kinds.items() if some)
    return ", ".join(changes.ids(regions))
