"""Open the backend that the user chose."""

import importlib.util
from collections.abc import Mapping
from functools import partial

from git_diffbisect.errors import Refusal
from git_diffbisect.probe.backend import Backend
from git_diffbisect.probe.containers import ContainerSurroundings, Engine
from git_diffbisect.probe.host import HostBackend
from git_diffbisect.probe.options import Placement
from git_diffbisect.worktree.job import Notify, Project, Recipe


def open_backend(
    project: Project, recipe: Recipe, placement: Placement, notify: Notify
) -> tuple[Backend, Mapping[str, str]]:
    """The backend, and the facts about it that a report records."""
    name, slots = placement.backend, placement.jobs or 1
    if name == "dask":
        return _open_cluster(project, recipe, placement, notify), {"name": name}
    if placement.confinement is None:
        return HostBackend(project, recipe, slots, notify), {"name": name}
    engine = Engine.find(name, placement.confinement)
    surround = partial(ContainerSurroundings, engine)
    return HostBackend(project, recipe, slots, notify, surround, engine=name), {
        "name": name,
        "image": placement.confinement.image,
        "imageId": engine.image_id,
        "network": placement.confinement.network,
    }


def _open_cluster(
    project: Project, recipe: Recipe, placement: Placement, notify: Notify
) -> Backend:
    if not importlib.util.find_spec("distributed"):
        raise Refusal(
            "missing-extra",
            "--backend dask needs the `cluster` extra: in the source folder, run "
            "`pip install '.[cluster]'`, or run `pipx inject git-diffbisect distributed`.",
        )
    from git_diffbisect.probe.cluster.client import ClusterBackend

    return ClusterBackend(project, recipe, placement, notify)
