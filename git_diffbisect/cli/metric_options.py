"""The options that make the failure a number."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from git_diffbisect.cli.options import Pattern, flag, tell, together
from git_diffbisect.errors import Refusal

if TYPE_CHECKING:
    from git_diffbisect.probe.options import Probing

metric_options = together(
    flag("--slower", "The failure is that CMD takes longer than on base, once warmed up."),
    click.option(
        "--metric",
        type=Pattern(),
        metavar="REGEX",
        help="The failure is a worse number than on base: the first group of the last match in "
        "the output.",
    ),
)


def with_metric(given: Mapping[str, Any], probing: "Probing") -> "Probing":
    slower, metric = given["slower"], given["metric"]
    if not (slower or metric):
        return probing
    option = "--metric" if metric else "--slower"
    others = ["match", "exit_code", "crash", "flaky", *["slower", "exit_code_only"] * bool(metric)]
    for other in filter(given.get, others):
        name = f"--{other.replace('_', '-')}"
        raise Refusal("usage", f"{option} and {name} judge a run in different ways; drop one.")
    if metric and not metric.groups:
        raise Refusal("usage", r"--metric needs a group around the number, as in 'took ([\d.]+)'.")
    if (probing.placement.jobs or 1) > 1:
        tell("Probes that are measured run one at a time, so that none slows another.")
    return replace(
        probing,
        recipe=replace(probing.recipe, warms_up=slower),
        oracle=replace(probing.oracle, slower=slower, metric=metric),
        placement=replace(probing.placement, jobs=1),
    )
