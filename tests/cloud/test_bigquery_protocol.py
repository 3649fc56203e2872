"""Against a small server on the real protos, for what the emulator lacks: nested schemas, defaults, and faults."""

import decimal
import json
import random
import time

import pytest
from google.cloud.bigquery_storage_v1 import types
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.rpc import status_pb2
from grpc import StatusCode
from relay import relay_to

from tests.support.project import api, records, wait_until

Response = types.AppendRowsResponse


def column(name, kind, **more):
    return {"name": name, "type_": kind} | more


class Table:
    def __init__(self, relay, project):
        self.relay, self.project = relay, project
        self.columns = [column("id", "INT64")]
        self.rows, self.requests, self.connections = [], [], 0
        self.answer = lambda _rows, _context: None
        relay.faults = {"GetWriteStream": self.describe, "AppendRows": self.append}

    def describe(self, requests, *_):
        assert types.GetWriteStreamRequest.deserialize(next(requests)).view == types.WriteStreamView.FULL
        yield types.WriteStream.serialize(types.WriteStream(table_schema={"fields": self.columns}))

    def append(self, requests, context, _):
        self.connections += 1
        row_type = None
        for raw in requests:
            request = types.AppendRowsRequest.deserialize(raw)
            self.requests.append(request)
            if row_type is None:
                self.descriptor = request.proto_rows.writer_schema.proto_descriptor
                pool = descriptor_pool.DescriptorPool()
                pool.Add(descriptor_pb2.FileDescriptorProto(name="row", message_type=[self.descriptor]))
                row_type = message_factory.GetMessageClass(pool.FindMessageTypeByName(self.descriptor.name))
            rows = [
                json_format.MessageToDict(row_type.FromString(row), preserving_proto_field_name=True)
                for row in request.proto_rows.rows.serialized_rows
            ]
            refusal = self.answer(rows, context) if len(raw) < 10**7 else refused(StatusCode.FAILED_PRECONDITION)
            if refusal is None:
                self.rows += rows
            yield Response.serialize(Response(append_result={}) if refusal is None else refusal)

    def load(self, lines, path="in.jsonl", follow=False, steps=(), retry=None, **more):
        (self.project.folder / path).write_bytes(b"\n".join(lines) + b"\n")
        sink = {"bigquery": {"table": "shop:sales.rows", "emulator": self.relay.address} | more}
        source = {"file": {"path": path, "follow": follow}}
        self.project.write(source=source, steps=list(steps), sink=sink, retry={"base": "10ms"} | (retry or {}))

    def ids(self):
        return sorted(int(row["id"]) for row in self.rows)


def refused(code, **more):
    return Response(error=status_pb2.Status(code=code.value[0], message="as the test asks"), **more)


@pytest.fixture
def table(project):
    with relay_to(None) as relay:
        yield Table(relay, project)


def lines(*objects):
    return [json.dumps(each).encode() for each in objects]


GOOD = [
    ("STRING", {"a": [1]}, '{"a": [1]}'),
    ("STRING", 12, "12"),
    ("INT64", 1e3, "1000"),
    ("INT64", " -5 ", "-5"),
    ("DOUBLE", "2.5", 2.5),
    ("BOOL", "FALSE", False),
    ("BYTES", "/wA=", "/wA="),
    ("NUMERIC", 1.5e-7, "0.00000015"),
    ("BIGNUMERIC", "0." + "1" * 38, "0." + "1" * 38),
    ("TIMESTAMP", "1969-12-31T23:59:59.5Z", "-500000"),
    ("DATE", "1969-12-31", -1),
    ("DATE", "2024-01-31T00:00:00Z", 19753),
    ("DATETIME", "2024-01-31 08:00:00.250", "2024-01-31T08:00:00.25"),
    ("TIME", "08:30", "08:30:00"),
    ("GEOGRAPHY", "POINT(1 2)", "POINT(1 2)"),
    ("GEOGRAPHY", {"type": "Point"}, '{"type": "Point"}'),
    ("INTERVAL", "1-2 3 4:5:6", "1-2 3 4:5:6"),
    ("JSON", "text", '"text"'),
]
BAD = [
    ("INT64", 2**63, "out_of_range"),
    ("INT64", True, "wrong_type"),
    ("DOUBLE", 2**53 + 1, "would_round"),
    ("DOUBLE", "1e999", "out_of_range"),
    ("NUMERIC", 1e-10, "would_round"),
    ("BOOL", 1, "wrong_type"),
    ("BYTES", "not base64", "wrong_type"),
    ("TIMESTAMP", "2024-01-31T08:00:00.1234567Z", "would_round"),
    ("TIMESTAMP", 1706688000, "not_a_time"),
    ("DATE", "2024-01-31T08:00:00Z", "would_round"),
    ("DATE", "01/02/2024", "not_a_time"),
    ("DATETIME", "2024-01-31T08:00:00+01:00", "has_offset"),
]


def test_every_scalar_type(project, table):
    table.columns = [column(kind, kind) for kind in sorted({kind for kind, *_ in GOOD})]
    table.load(lines(*({kind: given} for kind, given, _ in GOOD + BAD)))
    assert project.run() == (len(GOOD), len(BAD))
    assert table.rows == [{kind: sent} for kind, _, sent in GOOD]
    assert [letter["error_type"] for letter in project.letters()] == [why for *_, why in BAD]


def test_structures(project, table):
    place = [column("city", "STRING", mode="REQUIRED"), column("tags", "INT64", mode="REPEATED")]
    table.columns = [
        column("places", "STRUCT", mode="REPEATED", fields=place),
        column("stay", "RANGE", range_element_type={"type_": "DATE"}),
        column("größe 1", "INT64"),
        column("fine", "TIMESTAMP", timestamp_precision=12),
    ]
    good = {"places": [{"City": "a", "tags": [1, 2]}, {"city": "b"}], "stay": {"start": "1970-01-02", "end": None}}
    good |= {"größe 1": 3, "fine": "2024-01-31T09:00:00.123456789012+01:00"}
    bad = [{"places": [{}]}, {"places": [None]}, {"places": {}}, {"places": [{"city": "a", "zip": 1}]}]
    table.load(lines(good, *bad, {"fine": None, "FINE": None}))
    assert project.run() == (1, 5)
    places = [{"city": "a", "tags": ["1", "2"]}, {"city": "b"}]
    fine = "2024-01-31T08:00:00.123456789012Z"
    assert table.rows == [{"places": places, "stay": {"start": 1}, "bycatch_column_3": "3", "fine": fine}]
    assert "größe 1".encode() in table.descriptor.field[2].options.SerializeToString()
    messages = [letter["error_message"] for letter in project.letters()]
    assert messages[0] == "places.city: the column is required"
    assert "no column for `places.zip`" in messages[3]


def test_csv_cells(project, table):
    table.columns += [column("tags", "STRING", mode="REPEATED"), column("doc", "JSON"), column("ok", "BOOL")]
    table.load([b"ID,tags,doc,ok", b'1,"[""a""]","{""b"":1}",TRUE', b"2,,,"], path="in.csv")
    assert project.run() == (2, 0)
    assert table.rows == [{"id": "1", "tags": ["a"], "doc": '{"b":1}', "ok": True}, {"id": "2"}]


def test_allowed_rounding_agrees_with_pythons(project, table):
    table.columns = [column("n", "NUMERIC", precision=20, scale=2)]
    rng = random.Random(1)
    digits = ["".join(rng.choices("09945", k=rng.randint(1, 6))) for _ in range(2000)]
    numbers = [f"{rng.choice(['', '-'])}{int(each)}.{rng.choice(digits)}e{rng.randint(-9, 4)}" for each in digits]
    table.load([f'{{"n": {number}}}'.encode() for number in numbers], rounding="allow")
    assert project.run() == (2000, 0)
    wanted = [decimal.Decimal(number).quantize(decimal.Decimal("0.01"), decimal.ROUND_HALF_UP) for number in numbers]
    assert sorted(decimal.Decimal(row["n"]) for row in table.rows) == sorted(wanted)


def test_a_missing_field_gets_the_default_and_a_null_does_not(project, table):
    table.columns += [column("stage", "STRING", default_value_expression="'new'")]
    table.load(lines({"id": 1}, {"id": 2, "stage": None}))
    assert project.run() == (2, 0)
    meanings = types.AppendRowsRequest.MissingValueInterpretation
    assert all(each.default_missing_value_interpretation == meanings.DEFAULT_VALUE for each in table.requests)
    assert [dict(each.missing_value_interpretations) for each in table.requests] == [{}, {"stage": meanings.NULL_VALUE}]
    assert table.rows == [{"id": "1"}, {"id": "2"}]


def test_rejected_rows_are_dead_with_bigquerys_message_and_the_rest_sent_again(project, table):
    def answer(rows, _):
        errors = [
            {"index": at, "message": f"Field id: x{row['id']} is bad"}
            for at, row in enumerate(rows)
            if "7" in row["id"]
        ]
        return refused(StatusCode.INVALID_ARGUMENT, row_errors=errors) if errors else None

    table.answer = answer
    table.load(records(range(30)))
    assert project.run() == (27, 3)
    assert len(table.requests) == 2
    assert table.ids() == [n for n in range(30) if n % 10 != 7]
    letters = project.letters()
    assert [letter["error_message"] for letter in letters] == [f"Field id: x{n} is bad" for n in (7, 17, 27)]
    assert len({letter["group"] for letter in letters}) == 1


def test_large_requests_are_split(project, table):
    table.columns += [column("pad", "STRING")]
    table.answer = lambda rows, _: refused(StatusCode.INVALID_ARGUMENT) if len(rows) > 2 else None
    large = [{"id": n, "pad": "x" * 10**6} for n in range(12)]
    table.load(lines({"rows": large}, {"rows": [{"pad": "x" * 10**7}]}), steps=[{"split": "record.rows"}])
    assert project.run() == (12, 1)
    assert table.ids() == list(range(12))
    assert [letter["reason"] for letter in project.letters()] == ["too_large"]


def test_broken_connections_and_an_outage_make_no_letters(project, table):
    def answer(_, context):
        if len(table.requests) in range(3, 9) or len(table.requests) % 5 == 0:
            context.abort(StatusCode.UNAVAILABLE, "closed")
        return refused(StatusCode.ABORTED) if len(table.requests) == 11 else None

    table.answer = answer
    table.load(records(range(3000)), retry={"attempts": 1})
    assert project.run() == (3000, 0)
    assert table.ids() == list(range(3000))
    assert table.connections > 6


def test_a_row_that_breaks_the_service_is_found(project, table):
    table.answer = lambda rows, _: refused(StatusCode.INTERNAL) if {"id": "37"} in rows else None
    table.load(records(range(100)))
    assert project.run() == (99, 1)
    assert project.letters()[0]["reason"] == "max_retries_exceeded"


def test_an_objection_to_every_request_is_not_the_records_fault(project, table):
    table.answer = lambda *_: refused(StatusCode.INVALID_ARGUMENT)
    table.load(records(range(20_000)), retry={"outage_limit": "1s"})
    assert project.run(code=3) == (0, 0)


def test_a_lost_permission_is_fatal(project, table):
    table.answer = lambda _, context: context.abort(StatusCode.PERMISSION_DENIED, "no")
    table.load(records(range(5)))
    assert "grant it roles/bigquery.dataEditor" in project.command("run", code=1).stderr
    assert project.letters() == []


def test_a_column_that_is_added_in_mid_run_is_used(project, table):
    table.load(records([1]), follow=True)
    copy = project.start()
    wait_until(lambda: table.rows)
    table.columns.insert(0, column("stage", "STRING"))
    lagging = status_pb2.Status(code=3)
    lagging.details.add().Pack(types.StorageError.pb(types.StorageError(code="SCHEMA_MISMATCH_EXTRA_FIELDS")))
    table.answer = lambda *_: Response(error=lagging) if len(table.requests) < 4 else None
    time.sleep(1.1)
    with (project.folder / "in.jsonl").open("a") as file:
        file.write('{"id": 2, "stage": "won"}\n')
    project.wait_for(written=2, dead=0)
    copy.drain()
    assert table.rows == [{"id": "1"}, {"id": "2", "stage": "won"}]


def test_a_changed_column_makes_no_letters_even_while_the_schema_cannot_be_read(project, table):
    def add(ids, **more):
        with (project.folder / "in.jsonl").open("ab") as file:
            file.write(b"\n".join(records(ids, **more)) + b"\n")

    table.load(records(range(5)), follow=True, retry={"base": "200ms"})
    copy = project.start()
    project.wait_for(written=5)
    table.columns = [column("id", "STRING")]
    text = descriptor_pb2.FieldDescriptorProto.TYPE_STRING
    table.answer = lambda *_: None if table.descriptor.field[0].type == text else refused(StatusCode.INVALID_ARGUMENT)
    add(range(5, 300))
    project.wait_for(written=300, dead=0)

    table.columns.append(column("x", "INT64"))
    table.relay.refuse("GetWriteStream", StatusCode.UNAVAILABLE)
    time.sleep(1.1)
    add(range(300, 350), x=1)
    project.wait_for(state="waiting")
    table.relay.faults["GetWriteStream"] = table.describe
    project.wait_for(written=350, dead=0)
    copy.drain()


def test_a_new_letter_table_is_waited_for(project, table):
    (project.folder / "in.jsonl").write_text("{\n{}\n")
    with api(lambda _: 200) as url:
        target = {"table": "a.b.c", "emulator": table.relay.address, "rest_emulator": url.removeprefix("http://")}
        files = {"source": {"file": {"path": "in.jsonl", "follow": True}}, "sink": {"file": "out.jsonl"}}
        project.write(**files, dead_letters={"forward": [{"bigquery": target}]})
        table.relay.refuse("GetWriteStream", StatusCode.NOT_FOUND)
        copy = project.start()
        wait_until(lambda: "does not see it yet" in copy.log.read_text())
        table.relay.faults["GetWriteStream"] = table.describe
        wait_until(lambda: table.rows == [{"id": "1"}])
