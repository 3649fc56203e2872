"""One copy with its own store, against a real broker."""

import json
import random
import time
from collections import Counter

import pytest
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import NewPartitions

from tests.support.project import api, records, wait_until
from tools.servers import PASSWORD, free_port

NEEDS_ID = [{"fields": {"id": {"type": "int", "required": True}}}]


def parts(messages):
    return [(message.key(), message.value(), message.headers()) for message in messages]


def test_each_record_is_written_or_dead_and_a_second_run_reads_only_new_ones(project, topics):
    source, sink = topics.create(3), topics.create(2)
    topics.send(source, [*records(range(1000)), b'{"id":', b"\xff\xfe"], partitions=3)
    project.write(source=project.source(source, stop_at_end=True), steps=NEEDS_ID, sink=project.sink(sink))
    assert project.run() == (1000, 2)
    places = {(letter["source_topic"], letter["partition"], letter["position"]) for letter in project.letters()}
    assert places == {(source, 1, 333), (source, 2, 333)}
    assert topics.group_offset(f"bycatch-{project.name}", source) == 334

    topics.send(source, records([1000]))
    assert project.run() == (1001, 2)
    assert sorted(topics.ids(sink)) == list(range(1001))


def test_keys_headers_and_tombstones_stay_distinct_through_dead_letter_and_replay(project, topics):
    source, sink = topics.create(), topics.create()
    headers = [("twice", b"1"), ("twice", b"\xff"), ("null", None), ("empty", b"")]
    sent = [
        {"key": b"\x00\xff", "value": b'{"id":1}', "headers": headers},
        {"key": b"", "value": b'{"id":2}'},
        {"key": None, "value": b"null"},
        {"key": b"gone", "value": None, "headers": headers},
        {"key": b"empty", "value": b""},
    ]
    topics.send(source, sent)
    wanted = parts(topics.read(source))
    ends = {"source": project.source(source, stop_at_end=True), "sink": project.sink(sink)}
    project.write(steps=[{"check": "false"}], **ends)
    assert project.run() == (1, 4)
    assert parts(topics.read(sink)) == [wanted[3]]

    project.write(**ends)
    project.command("dlq replay", "--all")
    assert parts(topics.read(sink)) == [wanted[3], *wanted[:3]]
    assert [(letter["key"], letter["raw_message"]) for letter in project.letters()] == [("empty", "")]


def test_aborted_messages_are_not_read(project, topics):
    source = topics.create()
    producer = topics.producer(**{"transactional.id": source})
    producer.init_transactions(30)
    for n, end in enumerate([producer.commit_transaction, producer.abort_transaction] * 2):
        producer.begin_transaction()
        producer.produce(source, records([n])[0])
        producer.flush()
        end()
    project.write(source=project.source(source, stop_at_end=True), sink={"file": "out.jsonl"})
    assert project.run() == (2, 0)
    assert (project.folder / "out.jsonl").read_bytes().splitlines() == records([0, 2])


def test_an_oversized_message_is_that_records_fault_alone(project, topics):
    source, sink = topics.create(1, {"max.message.bytes": 10**7}), topics.create(1, {"max.message.bytes": 20_000})
    large = [*records([-1], pad="x" * 30_000), *records([-2], pad="x" * 3_000_000)]
    topics.send(source, [*records(range(500), pad="x" * 500), *large, *records(range(500, 1000))])
    project.write(
        source=project.source(source, stop_at_end=True), sink=project.sink(sink), limits={"record_size": "2MiB"}
    )
    assert project.run() == (1000, 2)
    assert topics.ids(sink) == list(range(1000))
    letters = sorted(project.letters(), key=lambda letter: letter["position"])
    assert [(letter["reason"], letter["raw_message"].encode()) for letter in letters] == [
        ("too_large", message) for message in large
    ]


def test_a_key_can_come_from_a_field_and_a_compacted_topic_needs_one(project, topics):
    sink = topics.create(1, {"cleanup.policy": "compact"})
    (project.folder / "in.jsonl").write_text('{"id":1,"k":"a"}\n{"id":2}\n{"id":3,"k":7}\n')
    project.write(source={"file": "in.jsonl"}, sink=project.sink(sink, key="k"))
    assert project.run() == (2, 1)
    assert [message.key() for message in topics.read(sink)] == [b"a", b"7"]


def test_long_runs_with_no_key_are_spread_and_a_key_keeps_to_one_partition(project, topics):
    source, sink = topics.create(), topics.create(4)
    keyed = [{"key": b"%d" % (n % 7), "value": b"{}"} if n % 3 == 0 else b"{}" for n in range(30_000)]
    topics.send(source, [*records(range(60_000)), *keyed])
    project.write(source=project.source(source, stop_at_end=True), sink=project.sink(sink))
    assert project.run() == (90_000, 0)
    messages = topics.read(sink)
    shares = Counter(message.partition() for message in messages if message.value() != b"{}")
    assert sorted(shares) == [0, 1, 2, 3]
    assert shares.total() == 60_000
    assert len({(message.key(), message.partition()) for message in messages if message.key()}) == 7


def test_kills_at_any_moment_lose_and_double_nothing(project, topics):
    source, sink = topics.create(2), topics.create(2)
    project.write(source=project.source(source), steps=NEEDS_ID, sink=project.sink(sink))
    chance = random.Random(1)
    for turn in range(4):
        copy = project.start()
        project.wait_for(read=turn * 20_001)
        topics.send(source, [*records(range(turn * 20_000, (turn + 1) * 20_000)), b"bad"], partitions=2)
        wait_until(lambda turn=turn: project.status().get("read", 0) > turn * 20_001 or chance.random() < 0.05)
        copy.kill()
    copy = project.start()
    project.wait_for(written=80_000, dead=4)
    copy.drain()
    assert sorted(topics.ids(sink)) == list(range(80_000))


def test_a_record_that_crashes_is_set_aside(project, topics):
    source, sink = topics.create(), topics.create()
    topics.send(source, [*records(range(50)), *records([-1], do="segfault"), *records(range(50, 100))])
    # The run would time out if a restarted worker, or the next run, had to wait for the last session's end.
    reading = project.source(source, stop_at_end=True, config={"session.timeout.ms": 200_000})
    project.write(source=reading, steps=[{"trouble": {}}], sink=project.sink(sink))
    assert project.run() == project.run() == (100, 1)
    assert topics.ids(sink) == list(range(100))


def test_backoff_and_pauses_keep_the_seat_in_the_group_and_lag_is_the_backlog(project, topics):
    source, sink = topics.create(), topics.create()
    topics.send(source, records(range(10)))
    patience = {"session.timeout.ms": 1500, "max.poll.interval.ms": 1500, "heartbeat.interval.ms": 200}
    calls = []

    def status_of(record):
        calls.append(record["id"])
        return 503 if record["id"] == 3 and calls.count(3) == 1 else 200

    def members():
        (group,) = topics.admin.list_groups(f"bycatch-{project.name}", 10)
        return [member.id for member in group.members]

    with api(status_of) as url:
        project.write(
            source=project.source(source, config=patience),
            steps=[{"http": {"url": url, "method": "POST"}}],
            sink=project.sink(sink),
            retry={"base": "4s"},
        )
        copy = project.start()
        project.wait_for(written=9, pending=1)
        before = members()
        project.command("pause")
        topics.send(source, records(range(10, 35)))
        project.wait_for(backlog=26)
        time.sleep(3)
        project.command("resume")
        project.wait_for(written=35, backlog=0)
        assert members() == before and len(before) == 1
        copy.drain()
    assert sorted(calls) == sorted([3, *range(35)])


def test_a_copy_that_is_fenced_takes_its_seat_back(project, topics):
    source, group = topics.create(), f"bycatch-{project.name}"
    project.write(source=project.source(source), sink={"file": "out.jsonl"})
    topics.send(source, records([0]))
    copy = project.start()
    project.wait_for(written=1)

    def member():
        return "".join(each.id for each in topics.admin.list_groups(group, 10)[0].members)

    # A member's id is its seat and a UUID.
    first = member()
    seat = {"group.id": group, "group.instance.id": first[:-37], "partition.assignment.strategy": "cooperative-sticky"}
    rival = Consumer(topics.config | seat | {"enable.auto.commit": False})
    rival.subscribe([source])
    wait_until(lambda: member() != first)
    wait_until(lambda: (message := rival.poll(0.1)) is not None and message.error())
    topics.send(source, records([1]))
    project.wait_for(written=2)
    copy.drain()


def test_offsets_lost_to_retention_are_reported(project, topics):
    source = topics.create(1, {"retention.ms": 3_600_000, "segment.ms": 1})
    project.write(source=project.source(source, stop_at_end=True), sink={"file": "out.jsonl"})
    assert project.run() == (0, 0)
    topics.send(source, [{"value": value, "timestamp": 1} for value in records(range(5))])
    with topics.consumer() as consumer:
        wait_until(lambda: consumer.get_watermark_offsets(TopicPartition(source, 0), 10)[0] == 5)
    topics.send(source, records([5]))
    gap = f"offsets 0 to 4 of {source}[0] were deleted"
    assert gap in project.command("run", code=1).stderr

    project.write(source=project.source(source, stop_at_end=True, on_gap="skip"), sink={"file": "out.jsonl"})
    assert gap in project.command("run").stderr
    assert json.loads((project.folder / "out.jsonl").read_text()) == {"id": 5}


def test_reset_reads_the_topic_again(project, topics):
    source = topics.create()
    topics.send(source, records(range(5)))
    project.write(source=project.source(source, stop_at_end=True), sink={"file": "out.jsonl"})
    assert project.run() == (5, 0)
    project.command("reset", "--yes")
    assert project.run() == (5, 0)


def test_try_joins_no_group_and_moves_no_offset(project, topics):
    source = topics.create()
    topics.send(source, [b"one", b"two"])
    project.write(source=project.source(source, format="text"), sink={"file": "out.jsonl"})
    assert project.command("try").stdout.split() == ['{"text":"one"}', '{"text":"two"}']
    assert topics.group_offset(f"bycatch-{project.name}", source) < 0


@pytest.mark.parametrize("fault", [None, "password", "certificate"])
def test_sasl_over_tls(project, topics, kafka, fault):
    source, sink = topics.create(), topics.create()
    topics.send(source, records(range(5)))
    config = {"security.protocol": "sasl_ssl", "sasl.mechanism": "PLAIN", "sasl.username": "me"}
    config["sasl.password"] = "not-" + PASSWORD if fault == "password" else PASSWORD
    if fault != "certificate":
        config["ssl.ca.location"] = str(kafka.certificate)
    secure = {"brokers": kafka.secure_brokers, "config": config}
    project.write(source=project.source(source, stop_at_end=True, **secure), sink=project.sink(sink, **secure))
    result = project.command("run", code=1 if fault else 0)
    assert PASSWORD not in result.stdout + result.stderr
    assert {None: "", "password": "Authentication failed", "certificate": "certificate"}[fault] in result.stderr
    assert topics.ids(sink) == ([] if fault else list(range(5)))


@pytest.mark.parametrize("end", ["source", "sink"])
def test_a_missing_topic_is_fatal(project, topics, end):
    names = {"source": topics.create(), "sink": topics.create(), end: "absent"}
    project.write(source=project.source(names["source"]), sink=project.sink(names["sink"]))
    assert "no topic `absent`" in project.command("run", code=1).stderr


def test_brokers_that_cannot_be_reached_are_waited_for_and_named(project):
    nowhere = f"127.0.0.1:{free_port()}"
    project.write(
        source=project.source("any", brokers=nowhere, stop_at_end=True),
        sink={"file": "out.jsonl"},
        retry={"outage_limit": "2s"},
    )
    assert nowhere in project.command("run", code=3).stderr


def test_the_file_is_checked(project):
    source = project.source("a b", config={"group.id": "mine", "no.such": 1, "isolation.level": "read_uncommitted"})
    source["kafka"]["config"] |= {"sasl.password": "first-secret", "client.id": "a://me:second-secret@b"}
    (project.folder / "p.yaml").write_text(json.dumps({"name": "p", "source": source, "sink": {"file": "out"}}))
    problems = project.command("check", code=2).stderr
    for words in ["cannot name a topic", "use `group`", "no.such", "only committed", "needs `state_dir` or `store`"]:
        assert words in problems
    assert "first-secret" not in problems and "second-secret" not in problems


@pytest.mark.parametrize(("key", "values"), [("meta.key", [*records([1, 2]), None]), ("record.id", records([2, 1]))])
def test_a_tombstone_overtakes_no_record_of_its_key(project, topics, key, values):
    source, sink = topics.create(), topics.create()
    topics.send(source, [{"key": b"k", "value": value} for value in [*records([1, 2]), None]])
    flaky = {"check": "record.id != 1 || meta.attempt > 1", "errors": {"check_failed": "retryable"}}
    project.write(
        source=project.source(source, stop_at_end=True), order={"key": key}, steps=[flaky], sink=project.sink(sink)
    )
    assert project.run() == (len(values), 3 - len(values))
    assert [message.value() for message in topics.read(sink)] == values


def test_latest_skips_nothing_of_an_added_partition_and_the_group_cannot_move_the_store(project, topics):
    source = topics.create()
    topics.send(source, records(range(3)))
    project.write(source=project.source(source, stop_at_end=True, start="latest"), sink={"file": "out.jsonl"})
    assert project.run() == (0, 0)
    topics.admin.create_partitions([NewPartitions(source, 2)])[source].result()
    wait_until(lambda: len(topics.admin.list_topics(source, 10).topics[source].partitions) == 2)
    topics.send(source, records(range(10)), partitions=2)
    with topics.consumer(f"bycatch-{project.name}") as consumer:
        consumer.commit(offsets=[TopicPartition(source, 0, 7)], asynchronous=False)
    assert project.run() == (10, 0)


def test_a_topic_that_was_made_anew_is_noticed_however_long_it_is(project, topics):
    source = topics.create()
    topics.send(source, records(range(5)))
    project.write(source=project.source(source, stop_at_end=True), sink={"file": "out.jsonl"})
    assert project.run() == (5, 0)
    topics.admin.delete_topics([source])[source].result()
    topics.send(topics.create(name=source), records(range(8)))
    assert "made anew" in project.command("run", code=1).stderr
    project.write(source=project.source(source, stop_at_end=True, on_gap="skip"), sink={"file": "out.jsonl"})
    assert project.run() == (13, 0)
