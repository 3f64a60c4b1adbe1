import pytest
from reduce.harness import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    return Project(tmp_path)
