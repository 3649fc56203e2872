import base64
import json
import time

import pytest
from google import pubsub_v1
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode
from relay import relay_to

from tests.support.project import api, records, wait_until
from tools.servers import Postgres, free_port

OUT = {"file": {"path": "out.jsonl"}}
EVEN = [{"check": "record.id % 2 == 0"}]


@pytest.fixture
def relay(pubsub):
    with relay_to(pubsub.address) as relay:
        yield relay


@pytest.fixture
def quick_relay(quick_pubsub):
    with relay_to(quick_pubsub.address) as relay:
        yield relay


def written(project):
    return [json.loads(line) for line in (project.folder / "out.jsonl").read_text().splitlines()]


def watch(relay, method, request_type):
    """Gives the list to which the first request of each call is added."""
    seen = []

    def note(requests, _, pass_on):
        def noted():
            for request in requests:
                seen.append(request_type.deserialize(request))
                yield request

        return pass_on(noted())

    relay.faults[method] = note
    return seen


def test_rules_and_letters_get_all_that_a_message_carries(project, pubsub):
    queue = pubsub.queue(dead_letter_policy={"dead_letter_topic": pubsub.queue().topic, "max_delivery_attempts": 5})
    envelope = {"attributes": {"shop": "köln", "a": ""}, "ordering_key": "k"}
    queue.send([{"data": b'{"id": 1}'} | envelope, {"data": b"\xff\xfe\x00\x80"} | envelope, envelope])
    rules = {"shop": "meta.headers.shop", "key": "meta.key", "nth": "int(meta.headers.goog_delivery_attempt)"}
    project.write(source=queue.batch(), steps=[{"set": rules}], sink=OUT)
    assert project.run() == (1, 2)
    assert written(project) == [{"id": 1, "shop": "köln", "key": "k", "nth": 1}]
    binary, empty = sorted(project.letters(), key=lambda letter: "raw_message" in letter)
    assert base64.b64decode(binary["raw_base64"]) == b"\xff\xfe\x00\x80"
    assert (empty["raw_message"], empty["key"], empty["source_topic"]) == ("", "k", queue.subscription)
    assert empty["headers"][:2] == [{"name": "a", "value": ""}, {"name": "shop", "value": "köln"}]


def test_a_message_is_acknowledged_only_once_its_outcome_is_stored(project, quick_pubsub, quick_relay):
    queue, relay = quick_pubsub.queue(), quick_relay
    queue.send(records(range(3000)))
    acknowledged, early = set(), []

    def compare(requests, _, pass_on):
        request = next(requests)
        acknowledged.update(pubsub_v1.AcknowledgeRequest.deserialize(request).ack_ids)
        early.append(len(acknowledged) > project.status()["read"])
        return pass_on(iter([request]))

    relay.faults["Acknowledge"] = compare
    project.write(source=queue.batch(emulator=relay.address, max_messages=500), steps=EVEN, sink=OUT)
    assert project.run() == (1500, 1500)
    assert len(acknowledged) == 3000
    assert 1 < len(early) < 300
    assert not any(early)


def test_a_slow_call_keeps_its_messages_past_their_deadline(project, pubsub, relay):
    queue = pubsub.queue()
    queue.send(records(range(3)))
    acknowledgements = watch(relay, "Acknowledge", pubsub_v1.AcknowledgeRequest)
    slow = ["sh", "-c", """sleep 12; while read -r line; do echo '{"filter": true}'; done"""]
    steps = [{"exec": {"command": slow, "timeout": "1m"}}]
    project.write(source=queue.batch(emulator=relay.address), steps=steps, sink=OUT)
    assert project.run() == (0, 0)
    assert project.status()["read"] == 3
    # The fake ends each id with the count of deliveries.
    assert [id.rpartition(":")[2] for request in acknowledgements for id in request.ack_ids] == ["1"] * 3


def test_a_paused_run_holds_only_so_many_and_a_drain_gives_them_back(project, pubsub, relay):
    queue = pubsub.queue()
    pulls = watch(relay, "StreamingPull", pubsub_v1.StreamingPullRequest)
    extensions = watch(relay, "ModifyAckDeadline", pubsub_v1.ModifyAckDeadlineRequest)
    project.write(source=queue.source(emulator=relay.address, max_messages=50), sink=OUT)
    copy = project.start()
    wait_until(lambda: pulls)
    assert (pulls[0].max_outstanding_messages, pulls[0].max_outstanding_bytes) == (50, 32 << 20)
    project.command("pause")
    queue.send(records(range(300)))
    wait_until(lambda: len({id for request in extensions for id in request.ack_ids}) >= 100)
    held = {id for request in extensions for id in request.ack_ids}
    assert len(held) == 100
    copy.drain()
    # Those that were already on their way may be given back too.
    assert held <= {id for request in extensions if request.ack_deadline_seconds == 0 for id in request.ack_ids}
    assert len(queue.take()) >= 100


def test_a_lost_acknowledgement_makes_no_second_letter(project, pubsub, relay):
    queue = pubsub.queue()
    queue.send([*records(range(4)), b"same", b"same"])

    def give_back(requests, _, __):
        ids = pubsub_v1.AcknowledgeRequest.deserialize(next(requests)).ack_ids
        pubsub.subscriber.modify_ack_deadline(subscription=queue.subscription, ack_ids=ids, ack_deadline_seconds=0)
        lost.extend(ids)
        if len(lost) >= 18:
            del relay.faults["Acknowledge"]
        yield b""

    lost = []
    relay.faults["Acknowledge"] = give_back
    project.write(source=queue.batch(emulator=relay.address), steps=EVEN, sink=OUT)
    ledger = json.loads(project.command("run", "--json").stdout)
    assert ledger["read"] >= 24
    assert ledger["dead"] == ledger["this_run"]["dead"] == project.status()["this_run"]["dead"] == 4
    assert ledger["filtered"] == ledger["read"] - ledger["written"] - 4
    assert sorted(letter["raw_message"] for letter in project.letters()) == ["same", "same", '{"id": 1}', '{"id": 3}']


def test_kill_9_with_messages_in_flight(project, quick_pubsub, quick_relay):
    queue, relay = quick_pubsub.queue(), quick_relay
    project.write(source=queue.source(emulator=relay.address, stop_when_idle="2s"), steps=EVEN, sink=OUT)
    # The first copy commits and cannot acknowledge; the next are killed wherever they are.
    relay.refuse("Acknowledge", StatusCode.UNAVAILABLE)
    for round_number in range(4):
        read = project.status().get("read", 0)
        copy = project.start()
        queue.send(records(range(1000 * round_number, 1000 * round_number + 500)))
        wait_until(lambda read=read: project.status().get("read", 0) > read)
        queue.send(records(range(1000 * round_number + 500, 1000 * round_number + 1000)))
        copy.kill()
        relay.faults.clear()
    # It must outwait the deadlines of what the others held.
    assert project.run()[1] == 2000
    assert project.status()["read"] > 4000
    assert {record["id"] for record in written(project)} == set(range(0, 4000, 2))
    assert sorted(json.loads(letter["raw_message"])["id"] for letter in project.letters()) == list(range(1, 4000, 2))


def test_acknowledgements_that_fail_one_by_one_are_sent_again_if_that_can_help(project, pubsub, relay):
    queue = pubsub.queue()
    queue.send(records([1]))
    calls = []

    def refuse_in_turn(requests, context, _):
        calls.append(pubsub_v1.AcknowledgeRequest.deserialize(next(requests)).ack_ids[0])
        verdict = "TRANSIENT_FAILURE_ACK_ID" if len(calls) == 1 else "PERMANENT_FAILURE_INVALID_ACK_ID"
        status = status_pb2.Status(code=3)
        status.details.add().Pack(error_details_pb2.ErrorInfo(metadata={calls[-1]: verdict}))
        context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
        context.abort(StatusCode.INVALID_ARGUMENT, "some failed")

    relay.faults["Acknowledge"] = refuse_in_turn
    project.write(source=queue.source(emulator=relay.address, stop_when_idle="2s"), sink=OUT)
    assert project.run() == (1, 0)
    assert calls == [calls[0]] * 2


def test_an_outage_is_waited_out(project, pubsub, relay):
    queue = pubsub.queue()
    queue.send(records(range(10)))
    relay.refuse("StreamingPull", StatusCode.UNAVAILABLE, times=5)
    project.write(source=queue.batch(emulator=relay.address), sink=OUT)
    assert f"cannot reach the subscription {queue.subscription}" in project.command("run").stderr
    assert len(written(project)) == 10


def test_a_service_that_stays_away_stops_a_batch_at_the_outage_limit(project, pubsub):
    source = pubsub.queue().batch(emulator=f"127.0.0.1:{free_port()}")
    project.write(source=source, sink=OUT, retry={"base": "50ms", "outage_limit": "1s"})
    assert "outage_limit" in project.command("run", code=3).stderr


def test_what_the_operator_must_mend_is_fatal_and_says_how(project, pubsub, relay):
    queue = pubsub.queue()
    project.write(source=queue.source(subscription="projects/shop/subscriptions/none"), sink=OUT)
    assert "subscriptions/none does not exist: create it" in project.command("run", code=1).stderr
    relay.refuse("StreamingPull", StatusCode.PERMISSION_DENIED)
    project.write(source=queue.source(emulator=relay.address), sink=OUT)
    assert "grant it roles/pubsub.subscriber" in project.command("run", code=1).stderr
    # The fixture names a missing file of credentials, which is refused before any client is made.
    project.write(source={"pubsub": {"subscription": queue.subscription}}, sink=OUT)
    assert "gcloud auth application-default login" in project.command("run", code=1).stderr
    project.write(source=queue.source(subscription="orders", ack_deadline="1s"), sink=OUT, state_dir=None)
    problems = project.command("check", code=2).stderr
    assert all(text in problems for text in ["projects/PROJECT/subscriptions/NAME", "10s to 10m", "needs `state_dir`"])


def test_a_sink_that_cannot_open_spends_no_delivery(project, pubsub, relay):
    queue = pubsub.queue()
    pulls = watch(relay, "StreamingPull", pubsub_v1.StreamingPullRequest)
    project.write(source=queue.source(emulator=relay.address), sink=queue.sink(topic="projects/shop/topics/none"))
    assert "topics/none does not exist" in project.command("run", code=1).stderr
    assert not pulls


def test_try_acknowledges_nothing(project, pubsub):
    queue = pubsub.queue()
    queue.send([b"1,a", b"2,b"])
    project.write(source=queue.batch(format="csv", header=["id", "name"]), sink=queue.sink())
    assert sorted(project.command("try").stdout.split()) == ['{"id":"1","name":"a"}', '{"id":"2","name":"b"}']
    assert len(queue.take()) == 2


def test_redact_masks_all_of_a_text_message(project, pubsub):
    queue = pubsub.queue()
    queue.send([b"secret"])
    project.write(source=queue.batch(format="text"), steps=EVEN, sink=OUT, dead_letters={"redact": ["email"]})
    project.run(code=4)
    assert "secret" not in project.command("dlq export").stdout


def test_copies_share_a_subscription_and_finish_a_dead_ones_retries(project, pubsub):
    queue, out = pubsub.queue(), pubsub.queue()
    is_mended = False
    with Postgres() as postgres, api(lambda record: 200 if is_mended or record["id"] % 50 else 503) as url:
        project.write(
            store={"postgres": postgres.url},
            source=queue.source(),
            steps=[*EVEN, {"http": {"url": url, "body": "record"}}],
            sink=out.sink(),
            retry={"attempts": 10_000, "base": "200ms", "max": "500ms"},
        )
        copies = [project.start() for _ in range(3)]
        seats = "SELECT count(*) FROM partitions WHERE pending > 0"
        sent = 0
        while not project.status().get("read") or not project.command("dlq sql", seats, "--json").stdout.count("3"):
            queue.send(records(range(sent, sent := sent + 100)))
            assert sent < 20_000
            time.sleep(0.1)
        project.wait_for(dead=sent // 2, pending=sent // 50)
        copies[0].kill()
        copies[1].kill()
        is_mended = True
        project.wait_for(pending=0, dead=sent // 2)
        project.command("dlq replay", "--all")
        copies[2].drain()
        assert {json.loads(message.data)["id"] for message in out.take()} == set(range(0, sent, 2))
        assert len(project.letters()) == sent // 2


def test_acknowledgements_that_never_arrive_are_told_of(project, pubsub, relay):
    queue = pubsub.queue()
    queue.send(records([1]))
    relay.refuse("Acknowledge", StatusCode.UNAVAILABLE)
    project.write(source=queue.batch(emulator=relay.address), sink=OUT)
    assert "not acknowledged, and will come again" in project.command("run").stderr


def test_copies_are_refused_an_output_that_only_one_could_finish(project, pubsub):
    objects = {"gcs": {"url": "gs://bucket/out", "emulator": "127.0.0.1:1"}}
    for sink in (OUT, objects):
        project.write(source=pubsub.queue().source(), sink=sink, store={"postgres": "postgresql://127.0.0.1:1/none"})
        assert "copies that share a store cannot write" in project.command("check", code=2).stderr
    project.write(source=pubsub.queue().source(), sink=objects, dead_letters={"forward": [objects]})
    assert "another sink writes these objects" in project.command("check", code=2).stderr
