import pytest

from tests.support.project import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    # Should a test forget its `emulator`, the run stops at this before it looks for any other credentials.
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "no-credentials.json"))
    project = Project(tmp_path)
    yield project
    project.end_all()
