"""Open the backend that the user chose."""

from collections.abc import Mapping

from git_diffbisect.probe.backend import Backend, Notify, Project, Recipe
from git_diffbisect.probe.host import HostBackend
from git_diffbisect.probe.options import Placement


def open_backend(
    project: Project, recipe: Recipe, placement: Placement, notify: Notify
) -> tuple[Backend, Mapping[str, str]]:
    """The backend, and the facts about it that a report records and a resumed run must share."""
    return HostBackend(project, recipe, placement.jobs or 1, notify), {"name": placement.backend}
