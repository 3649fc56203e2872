import pytest

from tests.support.project import Project
from tools.google_clients import Dataset, PubSub
from tools.google_servers import BigQuery, GoogleFake


@pytest.fixture
def project(tmp_path, monkeypatch):
    # Should a test forget its `emulator`, the run stops at this before it looks for any other credentials.
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "no-credentials.json"))
    project = Project(tmp_path)
    yield project
    project.end_all()


@pytest.fixture(scope="session")
def pubsub():
    with GoogleFake("pubsub") as server:
        yield PubSub(server.address)


@pytest.fixture(scope="session")
def bigquery():
    with BigQuery() as server:
        yield server


@pytest.fixture
def dataset(bigquery):
    return Dataset(bigquery)
