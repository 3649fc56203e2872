import json

import pytest
from google import pubsub_v1
from grpc import StatusCode
from relay import relay_to

from tests.support.project import records, wait_until

FILE = {"file": {"path": "in.jsonl"}}
OUT = {"file": {"path": "out.jsonl"}}


@pytest.fixture
def pubsub(quick_pubsub):
    return quick_pubsub


@pytest.fixture
def requests(pubsub):
    """Through a relay that checks the documented limits, which the fake does not."""
    with relay_to(pubsub.address) as relay:
        relay.seen = []
        relay.verdict = lambda _: None

        def check(requests, context, pass_on):
            raw = next(requests)
            request = pubsub_v1.PublishRequest.deserialize(raw)
            relay.seen.append(request)
            attributes = [pair for message in request.messages for pair in message.attributes.items()]
            is_within = (
                len(raw) <= 10_000_000
                and len(request.messages) <= 1000
                and len({message.ordering_key for message in request.messages}) == 1
                and all(len(message.attributes) <= 100 for message in request.messages)
                and all(len(k.encode()) <= 256 and len(v.encode()) <= 1024 and k[:4] != "goog" for k, v in attributes)
            )
            if code := relay.verdict(request) if is_within else StatusCode.FAILED_PRECONDITION:
                context.abort(code, "as the test asks")
            return pass_on(iter([raw]))

        relay.faults["Publish"] = check
        yield relay


def write_input(project, lines):
    (project.folder / "in.jsonl").write_bytes(b"\n".join(lines) + b"\n")


def ids(messages):
    return sorted(json.loads(message.data)["id"] for message in messages)


def test_requests_keep_to_the_limits_and_a_message_past_them_is_dead(project, pubsub, requests):
    out = pubsub.queue()
    write_input(project, records(range(5000)) + records([-1], pad="x" * 10**7) + records([5000], pad="x" * 9_900_000))
    project.write(source=FILE, sink=out.sink(emulator=requests.address))
    assert project.run() == (5001, 1)
    assert project.letters()[0]["reason"] == "too_large"
    assert ids(out.take()) == list(range(5001))


def test_one_refused_message_spares_its_batch(project, pubsub, requests):
    out = pubsub.queue()
    write_input(project, records(range(100)))
    requests.verdict = lambda request: StatusCode.INVALID_ARGUMENT if 37 in ids(request.messages) else None
    project.write(source=FILE, sink=out.sink(emulator=requests.address))
    assert project.run() == (99, 1)
    assert len(requests.seen) <= 15
    assert project.letters()[0]["raw_message"] == '{"id": 37}'
    assert project.letters()[0]["category"] == "validation"


def test_an_outage_makes_no_letters_and_keeps_each_key(project, pubsub, requests):
    out = pubsub.queue()
    write_input(project, records(range(50)))
    requests.verdict = lambda _: StatusCode.UNAVAILABLE if len(requests.seen) < 8 else None
    project.write(source=FILE, sink=out.sink(emulator=requests.address), retry={"attempts": 1, "base": "10ms"})
    assert project.run() == (50, 0)
    sent = [message for request in requests.seen for message in request.messages]
    assert len(sent) > 50
    assert len({(message.data, message.attributes["bycatch_idempotency_key"]) for message in sent}) == 50
    assert len({message.attributes["bycatch_idempotency_key"] for message in sent}) == 50


def test_a_publish_that_never_returns_does_not_hold_up_a_cancel(project, pubsub, requests):
    write_input(project, records(range(5)))
    requests.verdict = lambda _: wait_until(lambda: copy.process.poll() is not None) and StatusCode.CANCELLED
    project.write(source=FILE, sink=pubsub.queue().sink(emulator=requests.address))
    copy = project.start()
    wait_until(lambda: requests.seen)
    project.command("cancel")
    copy.process.wait(20)
    assert (project.status()["written"], project.status()["dead"]) == (0, 0)


def test_a_missing_permission_is_fatal(project, pubsub, requests):
    write_input(project, records(range(5)))
    requests.refuse("GetTopic", StatusCode.PERMISSION_DENIED)
    requests.verdict = lambda _: StatusCode.PERMISSION_DENIED
    project.write(source=FILE, sink=pubsub.queue().sink(emulator=requests.address))
    assert "grant it roles/pubsub.publisher" in project.command("run", code=1).stderr
    assert requests.seen
    assert project.letters() == []


def test_ordering_keys_keep_their_order_through_failures(project, pubsub, requests):
    sink = pubsub.queue().sink(emulator=requests.address, key="user")
    write_input(project, [json.dumps({"id": n, "user": n % 7}).encode() for n in range(200)])
    taken = []
    requests.verdict = lambda request: (
        StatusCode.INTERNAL if len(requests.seen) % 17 == 0 else taken.extend(request.messages)
    )
    project.write(source=FILE, sink=sink)
    assert "`key` needs `order`" in project.command("check", code=2).stderr
    project.write(source=FILE, sink=sink, order={"key": "record.user"})
    assert project.run() == (200, 0)
    for user in range(7):
        own = [json.loads(each.data)["id"] for each in taken if each.ordering_key == str(user)]
        assert own == [*range(user, 200, 7)]


def test_attributes_go_on_unless_they_are_dropped(project, pubsub, requests):
    for setting, wanted in [("keep", {"shop": "köln"}), ("drop", {})]:
        queue, out = pubsub.queue(), pubsub.queue()
        queue.send([{"data": b"{}", "attributes": {"shop": "köln"}}])
        project.write(source=queue.batch(), sink=out.sink(emulator=requests.address, attributes=setting))
        project.run()
        attributes = dict(out.take()[0].attributes)
        del attributes["bycatch_idempotency_key"]
        assert attributes == wanted


def test_forwarded_letters_fit_and_come_back_by_import(project, pubsub, requests):
    queue, dead = pubsub.queue(), pubsub.queue()
    crowded = {f"name{number}": "v" for number in range(100)}
    queue.send([{"data": b"\xff{", "attributes": {"shop": "a"}, "ordering_key": "k"}, b'{"id": 1}'])
    queue.send([{"data": b"[", "attributes": crowded}])
    steps = [{"check": "false", "message": "é" * 2000}]
    forward = [dead.sink(emulator=requests.address)]
    project.write(source=queue.batch(), steps=steps, sink=OUT, dead_letters={"forward": forward})
    project.run(code=4)
    copies = {message.data: message.attributes for message in dead.take(acknowledge=False)}
    assert (copies[b"\xff{"]["shop"], copies[b"\xff{"]["bycatch_reason"]) == ("a", "undecodable")
    assert copies[b'{"id": 1}']["bycatch_error_message"].startswith("é" * 400)
    assert ["bycatch_truncated" in copies[data] for data in [b"\xff{", b'{"id": 1}', b"["]] == [False, False, True]

    def essence(letters):
        fields = ["raw_message", "raw_base64", "key", "step", "group", "position", "first_seen_at", "source_topic"]
        whole = [letter for letter in letters if letter.get("raw_message") != "["]
        return sorted(str([letter.get(field) for field in fields]) for letter in whole)

    before = project.letters()
    project.write(source=queue.batch(), sink=OUT, state_dir="other")
    assert "was cut" in project.command("dlq import", f"pubsub://{dead.subscription}", code=2).stderr
    assert essence(project.letters()) == essence(before)
    assert [message.data for message in dead.take()] == [b"["]


def test_import_takes_what_pubsub_gave_up_on(project, pubsub):
    dead = pubsub.queue()
    added = {"DeliveryCount": "5", "Subscription": "orders", "SubscriptionProject": "shop"}
    added["TopicPublishTime"] = "2024-01-31T08:00:00.123+00:00"
    attributes = {f"CloudPubSubDeadLetterSource{name}": value for name, value in added.items()} | {"shop": "a"}
    dead.send([{"data": b'{"id": 1}', "attributes": attributes}, *records([2, 2])])
    project.write(source=pubsub.queue().batch(), sink=OUT)
    assert "Imported 3" in project.command("dlq import", f"pubsub://{dead.subscription}").stdout
    assert dead.take() == []
    letter = next(letter for letter in project.letters() if letter["retry_count"] == 4)
    assert (letter["reason"], letter["source_topic"]) == ("max_retries_exceeded", "projects/shop/subscriptions/orders")
    assert letter["first_seen_at"] == "2024-01-31T08:00:00.123000Z"
    assert letter["headers"][0] == {"name": "shop", "value": "a"}
    project.command("dlq replay", "--all")
    assert sorted((project.folder / "out.jsonl").read_text().splitlines()) == ['{"id": 1}', '{"id": 2}', '{"id": 2}']


def test_an_objection_to_every_request_is_not_the_records_fault(project, pubsub, requests):
    write_input(project, records(range(20_000)))
    requests.verdict = lambda _: StatusCode.INVALID_ARGUMENT
    retry = {"base": "10ms", "outage_limit": "1s"}
    project.write(source=FILE, sink=pubsub.queue().sink(emulator=requests.address), retry=retry)
    assert project.run(code=3) == (0, 0)


def test_a_header_that_cannot_be_an_attribute_is_not_dropped_in_silence(project, pubsub):
    queue = pubsub.queue()
    queue.send([{"data": b"{}", "attributes": {"Google-Campaign": "a"}}])
    project.write(source=queue.batch(), sink=pubsub.queue().sink())
    assert project.run(code=4) == (0, 1)
    assert project.letters()[0]["error_type"] == "bad_attribute"
