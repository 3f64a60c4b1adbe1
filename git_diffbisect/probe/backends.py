"""Open the backend that the user chose."""

import importlib.util
import os
from collections.abc import Mapping
from pathlib import Path

from git_diffbisect.errors import Refusal
from git_diffbisect.probe.backend import Backend
from git_diffbisect.probe.containers import Containers, Engine
from git_diffbisect.probe.host import HostBackend
from git_diffbisect.probe.options import Placement
from git_diffbisect.worktree.ignored import IgnoredFiles
from git_diffbisect.worktree.job import Notify, Project, Recipe
from git_diffbisect.worktree.maker import Container


def open_backend(
    project: Project, ignored: IgnoredFiles, placement: Placement, notify: Notify
) -> tuple[Backend, Mapping[str, str]]:
    """The backend, and the facts about it that a report records."""
    name, facts, container = placement.backend, {}, None
    if name == "dask":
        cluster = _open_cluster(project, ignored.recipe, placement, notify)
        return cluster, {"name": name, "isolation": "copy"}
    if box := placement.confinement:
        engine = Engine.find(name, box)
        shared = (Path(os.path.normpath(ignored.root / path)) for path in ignored.recipe.link)
        container = Container(name, engine.env, Containers(engine, shared).run)
        facts = {"image": box.image, "imageId": engine.image_id, "network": box.network}
    backend = HostBackend(project, ignored, placement.jobs or 1, notify, container)
    return backend, {"name": name, **facts, "isolation": backend.isolation}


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
