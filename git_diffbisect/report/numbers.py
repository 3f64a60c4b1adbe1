"""Word and plot the measurements of a search for what made a number worse."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from git_diffbisect.measure.metric import Level
from git_diffbisect.report.model import Hunk, LoggedProbe, Report

PLOT_WIDTH, PLOT_HEIGHT = 1000, 240
_MARGIN, _ROOM_FOR_LABELS = 14, 190
_LABEL_HEIGHT = 15
_DRIFTED = " The machine's speed drifted, so these figures are corrected for it."


def number(value: float, unit: str = "", near: float = 0.0) -> str:
    """With three digits, or as many more as it takes to show a difference of `near`."""
    scale = min(filter(None, [abs(value) / 100, abs(near) / 10]), default=1)
    decimals = max(0, -math.floor(math.log10(scale)))
    text = f"{value:,.{decimals}f}"
    return f"{text.rstrip('0').rstrip('.') if decimals else text} {unit}".rstrip()


def with_spread(level: Level, unit: str, near: float = 0.0) -> str:
    if not level.spread:
        return number(level.mean, unit, near)
    spread = number(float(f"{level.spread:.2g}"), unit)
    return f"{number(level.mean, near=level.spread)} ± {spread}"


def levels(report: Report) -> str:
    if not (metric := report.metric):
        return ""
    gap = metric.full.mean - metric.base.mean
    named = {"Base": metric.base, "full": metric.full, "reverted": metric.reverted}
    values = (f"{name} {with_spread(at, report.unit, gap)}" for name, at in named.items() if at)
    threshold = f"The threshold was {number(metric.threshold, report.unit, gap)}."
    return f"{', '.join(values)}. {threshold}{_DRIFTED * metric.drifted}"


def change(report: Report) -> str:
    if not (report.metric and report.metric.reverted):
        return ""
    base, full, after = report.metric.base, report.metric.full, report.metric.reverted
    before, now = (number(at.mean, report.unit, full.mean - base.mean) for at in (full, after))
    return f"the {'time' if report.unit else 'number'} goes from {before} to {now}"


def share(report: Report, hunk: Hunk) -> str:
    for each in report.metric.shares if report.metric else ():
        if hunk.index in each.culprit:
            cost = f"{'+' * (each.cost > 0)}{number(each.cost, report.unit)}"
            # Noise, or a gain elsewhere in the diff, can make it more than the whole.
            part = f"{each.fraction:.0%}" if each.fraction < 1 else "all"
            return f"{cost}, {part} of the difference"
    return ""


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    row: int  # in the map of the search, from 1
    probe: LoggedProbe


@dataclass(frozen=True)
class Rule:
    y: float
    label_y: float
    name: str
    value: str


@dataclass(frozen=True)
class Plot:
    dots: Sequence[Dot]
    rules: Sequence[Rule]
    right: int = PLOT_WIDTH - _ROOM_FOR_LABELS
    width: int = PLOT_WIDTH
    height: int = PLOT_HEIGHT


def plot(report: Report) -> Plot | None:
    """Each run's value, in the order of the runs."""
    if not (metric := report.metric):
        return None
    runs = [(n, p, p.value) for n, p in enumerate(report.log, 1) if p.value is not None]
    low, high = min(value for *_, value in runs), max(value for *_, value in runs)
    step = (PLOT_WIDTH - _ROOM_FOR_LABELS - 2 * _MARGIN) / len(report.log)

    def y(value: float) -> float:
        return round(_MARGIN + (high - value) / (high - low) * (PLOT_HEIGHT - 3 * _MARGIN), 1)

    named = {"base": metric.base.mean, "threshold": metric.threshold, "full": metric.full.mean}
    gap, rules = metric.full.mean - metric.base.mean, list[Rule]()
    for name, value in sorted(named.items(), key=lambda item: -item[1]):
        label_y = max(y(value), rules[-1].label_y + _LABEL_HEIGHT if rules else 0)
        rules.append(Rule(y(value), label_y, name, number(value, report.unit, gap)))
    return Plot([Dot(round(_MARGIN + n * step, 1), y(value), n, p) for n, p, value in runs], rules)
