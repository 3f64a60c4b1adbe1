"""The options that say where probes run."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from git_diffbisect.cli.options import FiniteRange, PlainFolder, from_root, together
from git_diffbisect.errors import Refusal

if TYPE_CHECKING:
    from git_diffbisect.git import Repository
    from git_diffbisect.probe.options import Placement

_ENGINES = ("docker", "podman")
_BELONGS_TO = {
    **dict.fromkeys(("image", "network", "cpus", "memory", "pids_limit"), _ENGINES),
    **dict.fromkeys(("scheduler", "send"), ("dask",)),
}


def _size(text: str) -> str:
    if not re.fullmatch(r"(?=.*[1-9])[0-9]+(\.[0-9]+)?([kmgt]i?)?b?", text, re.IGNORECASE):
        raise ValueError(f"{text!r} is not a size such as 512m or 2g.")
    return text


backend_options = together(
    click.option(
        "--backend",
        type=click.Choice(["host", *_ENGINES, "dask"]),
        help="Where probes run.  [default: host]",
    ),
    click.option(
        "--image",
        "--docker-image",
        metavar="IMAGE",
        help="The containers' image. It must exist locally.",
    ),
    click.option(
        "--network",
        "--docker-network",
        metavar="NAME",
        help="The containers' network.  [default: none]",
    ),
    click.option(
        "--cpus",
        type=FiniteRange(0, min_open=True),
        metavar="N",
        help="Limit each container to this many CPUs.",
    ),
    click.option(
        "--memory", type=_size, metavar="SIZE", help="Limit each container's memory, as in 2g."
    ),
    click.option(
        "--pids-limit",
        type=click.IntRange(min=1),
        metavar="N",
        help="Limit each container to this many processes.",
    ),
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="The Dask scheduler.  [default: a cluster on this machine]",
    ),
    click.option(
        "--send", metavar="PATH", multiple=True, help="Send an ignored path to the Dask workers."
    ),
)


def placement_from(given: Mapping[str, Any], repository: "Repository | PlainFolder") -> "Placement":
    from git_diffbisect.probe.options import Confinement, Placement

    backend = given["backend"] or "host"
    for name, backends in _BELONGS_TO.items():
        if given[name] and backend not in backends:
            option = "--" + name.replace("_", "-")
            raise Refusal("usage", f"{option} needs --backend {' or '.join(backends)}.")
    confinement = None
    if backend in _ENGINES:
        if not given["image"]:
            raise Refusal("usage", f"--backend {backend} needs --image IMAGE.")
        limits = given["cpus"], given["memory"], given["pids_limit"]
        confinement = Confinement(given["image"], given["network"] or "none", *limits)
    send = from_root(repository, given["send"])
    return Placement(backend, given["jobs"], confinement, given["scheduler"], send)
