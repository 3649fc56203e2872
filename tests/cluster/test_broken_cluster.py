"""One real broker cannot lose only a coordinator or a leader, so these tests use librdkafka's mock of a cluster.

The mock keeps no offsets of transactions, so what follows such a setback is tested on the real broker.
"""

import ctypes

import pytest

from tests.support.project import Project, records, wait_until

RDKAFKA = ctypes.CDLL("librdkafka.so.1")
PRODUCER = 0
FIND_COORDINATOR, TXN_OFFSET_COMMIT = 10, 28
COORDINATOR_NOT_AVAILABLE, NOT_COORDINATOR = 15, 16


def call(name, *arguments):
    function = getattr(RDKAFKA, f"rd_kafka_{name}")
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))


def refuse(cluster, request, error, times):
    call(
        "mock_push_request_errors_array",
        cluster,
        request,
        ctypes.c_size_t(times),
        (ctypes.c_int * times)(*[error] * times),
    )


@pytest.fixture
def cluster():
    client = call("new", PRODUCER, None, None, ctypes.c_size_t(0))
    cluster = call("mock_cluster_new", client, 1)
    call("mock_topic_create", cluster, b"out", 3, 1)
    yield cluster
    call("mock_cluster_destroy", cluster)
    call("destroy", client)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    project.end_all()


def sink_in(cluster):
    return {"kafka": {"brokers": ctypes.string_at(call("mock_cluster_bootstraps", cluster)).decode(), "topic": "out"}}


def test_messages_with_no_key_avoid_a_partition_with_no_leader(project, cluster):
    call("mock_partition_set_leader", cluster, b"out", 1, -1)
    (project.folder / "in.jsonl").write_bytes(b"\n".join(records(range(50_000))))
    project.write(source={"file": {"path": "in.jsonl"}}, sink=sink_in(cluster))
    assert project.run() == (50_000, 0)


def test_a_commit_that_finds_no_coordinator_is_given_up(project, cluster):
    source = project.folder / "in.jsonl"
    source.write_text('{"id":1}\n')
    project.write(source={"file": {"path": source.name, "follow": True}}, sink=sink_in(cluster))
    copy = project.start()
    project.wait_for(written=1)

    refuse(cluster, TXN_OFFSET_COMMIT, NOT_COORDINATOR, times=1)
    refuse(cluster, FIND_COORDINATOR, COORDINATOR_NOT_AVAILABLE, times=100_000)
    with source.open("a") as more:
        more.write('{"id":2}\n')
    wait_until(lambda: "the coordinator of the sink's group does not answer" in copy.log.read_text())
    assert project.status()["written"] == 1
