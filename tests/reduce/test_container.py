"""A reduction and its replay, in real containers."""

import pytest
from probe.engines import IMAGE
from probe.test_containers import engine, podman  # noqa: F401
from support import needs


@pytest.mark.slow
@needs("podman", "runc", "busybox")
def test_a_report_made_in_a_container_replays_in_one(project):
    project.write({"a": "", "b": ""})
    command = "--command", f"test -f a && test ! -e {project.home}/outside && exit 1; exit 0"
    (project.home / "outside").touch()
    project.reduce("--backend", "podman", "--image", IMAGE, *command)
    assert list(project.left) == ["a"]
    project.replay("--yes")
    project.replay("--yes", "--backend", "host", exits=1)
