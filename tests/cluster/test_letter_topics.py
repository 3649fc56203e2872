"""Dead letter topics: ours as others read them, and theirs as we import them."""

import json
import struct

import pytest

from tests.support.project import records

ORIGINAL = {"key": b"\x00k", "value": b'{"id":7}', "headers": [("trace", b"abc")]}
CONNECT = {
    "topic": "orders",
    "partition": "3",
    "offset": "4294967301",
    "exception.class.name": "com.example.Refused",
    "exception.message": "no good",
    "exception.stacktrace": "at Line.one",
}
STREAMS = dict(
    zip(["topic", "partition", "offset", "exception", "message", "stacktrace"], CONNECT.values(), strict=True)
)
SPRING = {
    "original-topic": "orders",
    "original-partition": struct.pack(">i", 3),
    "original-offset": struct.pack(">q", 4294967301),
    "exception-fqcn": "org.springframework.kafka.listener.ListenerExecutionFailedException",
    "exception-cause-fqcn": "com.example.Refused",
    "exception-message": "no good",
    "exception-stacktrace": "at Line.one",
}


def forwarding(project, source, letters, redact=(), **more):
    project.write(
        source=project.source(source, stop_at_end=True, **more),
        steps=[{"name": "refuse", "check": "false", "message": "no good"}],
        sink={"file": "out.jsonl"},
        dead_letters={"redact": list(redact), "forward": [project.sink(letters)]},
    )


def test_a_copy_keeps_key_and_value_and_has_connects_headers(project, topics):
    source, letters = topics.create(2), topics.create()
    topics.send(source, [b"\xff", ORIGINAL], partitions=2)
    forwarding(project, source, letters)
    assert project.run(code=4) == project.run() == (0, 2)
    binary, keyed = sorted(topics.read(letters), key=lambda message: message.key() or b"")
    assert (binary.key(), binary.value()) == (None, b"\xff")
    assert (keyed.key(), keyed.value(), keyed.headers()[0]) == (ORIGINAL["key"], ORIGINAL["value"], ("trace", b"abc"))
    told = {name.removeprefix("__connect.errors."): value.decode() for name, value in keyed.headers()}
    wanted = {"topic": source, "partition": "1", "offset": "0", "connector.name": project.name, "task.id": "0"}
    assert wanted.items() <= told.items()
    assert (told["stage"], told["class.name"], told["exception.message"]) == ("TRANSFORMATION", "refuse", "no good")


def test_a_copy_that_is_too_large_is_cut_and_flagged(project, topics):
    source, letters = topics.create(), topics.create(1, {"max.message.bytes": 10_000})
    topics.send(source, [*records([1], pad="x" * 50_000), *records([2])])
    forwarding(project, source, letters)
    assert project.run(code=4) == (0, 2)
    flags = [dict(message.headers()).get("__bycatch.errors.truncated") for message in topics.read(letters)]
    assert sorted(flags, key=bool) == [None, b"true"]


@pytest.mark.parametrize("options", [{}, {"format": "text"}, {"format": "csv", "header": ["email"]}])
def test_a_copy_is_redacted(project, topics, options):
    source, letters = topics.create(), topics.create()
    value = b"ann@example.com" if options else b'{"email":"ann@example.com"}'
    topics.send(source, [{"key": b"ann@example.com", "value": value, "headers": [("from", b"ann@example.com")]}])
    forwarding(project, source, letters, redact=["text" if options.get("format") == "text" else "email"], **options)
    project.run(code=4)
    (copy,) = topics.read(letters)
    assert "ann@" not in repr((copy.key(), copy.value(), copy.headers())) + project.command("dlq export").stdout


@pytest.mark.parametrize(
    ("prefix", "told"), [("__connect.errors.", CONNECT), ("__streams.errors.", STREAMS), ("kafka_dlt-", SPRING)]
)
def test_another_tools_topic_is_imported_once_and_replays(project, topics, prefix, told):
    theirs, sink = topics.create(), topics.create()
    headers = ORIGINAL["headers"] + [(prefix + name, value) for name, value in told.items()]
    topics.send(theirs, [ORIGINAL | {"headers": headers}])
    project.write(source=project.source(topics.create()), sink=project.sink(sink))
    for address in [f"kafka://{topics.brokers}/{theirs}", f"kafka:///{theirs}"]:
        project.command("dlq import", address)
    (letter,) = project.letters()
    assert (letter["source_topic"], letter["partition"], letter["position"]) == ("orders", 3, 4294967301)
    assert [letter[name] for name in ["error_type", "error_message", "stack_trace"]] == list(CONNECT.values())[3:]

    project.command("dlq replay", "--all")
    assert [{"key": m.key(), "value": m.value(), "headers": m.headers()} for m in topics.read(sink)] == [ORIGINAL]


def test_messages_with_no_headers_are_letters_of_unknown_cause(project, topics):
    theirs = topics.create(2)
    topics.send(theirs, records([1, 1, 2]), partitions=2)
    project.write(source={"file": "in.jsonl"}, sink={"file": "out.jsonl"})
    project.command("dlq import", f"kafka://{topics.brokers}/{theirs}")
    assert sorted(json.loads(letter["raw_message"])["id"] for letter in project.letters()) == [1, 1, 2]


def test_our_own_topic_is_imported_without_what_it_resolves(project, topics):
    source, letters = topics.create(), topics.create()
    topics.send(source, [b"same", b"same", b"other"])
    ends = {"source": project.source(source, stop_at_end=True), "sink": {"file": "out.jsonl"}}
    project.write(dead_letters={"forward": [project.sink(letters) | {"resolutions": True}]}, **ends)
    project.run(code=4)
    project.command("dlq discard", "--id", "3")
    project.run()
    project.write(state_dir="elsewhere", **ends)
    project.command("dlq import", f"kafka:///{letters}")
    assert [(letter["raw_message"], letter["position"]) for letter in project.letters()] == [("same", 0), ("same", 1)]
