import pytest
from harness import KafkaProject, Topics

from tools.servers import Kafka, Postgres


@pytest.fixture(scope="session")
def kafka():
    with Kafka() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def topics(kafka):
    return Topics(kafka.brokers)


@pytest.fixture
def project(tmp_path, topics):
    project = KafkaProject(tmp_path, topics)
    yield project
    project.end_all()
