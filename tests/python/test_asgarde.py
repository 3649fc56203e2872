"""The same programs through Asgarde 1.4 and through `bycatch.asgarde`."""

import json
import threading

import apache_beam as beam
import asgarde
import bycatch.asgarde
import pytest
from running import gather

LINES = ['{"n": 2, "words": "real,bad"}', '{"n": 0, "words": "x"}', "{", '{"n": 1}']


def check(word):
    if word == "bad":
        raise ConnectionError(threading.Lock().__class__.__name__)
    return word


def locked(deal):
    error = ValueError("it holds a lock")
    error.lock = threading.Lock()
    raise error


def plain(composer, pipeline):
    return (
        composer.map("Parse", input_element_mapper=json.loads)
        .filter("Keep", lambda deal: 2 / deal["n"] < 9)
        .flat_map("Split", lambda deal: deal["words"].split(","))
        .map("Check", check)
    )


def with_origin(composer, pipeline):
    return plain(composer.map("Strip", str.strip).with_origin_element(len).with_encoded_elements(), pipeline)


def with_formatter(composer, pipeline):
    return plain(composer.with_input_element_to_string(lambda deal: deal.get("words")), pipeline)


def with_side_input(composer, pipeline):
    offsets = beam.pvalue.AsDict(pipeline | "Offsets" >> beam.Create([(1, 5)]))
    return composer.map("Parse", json.loads, setup_action=lambda: None).map(
        "Add", lambda deal, offsets: offsets[deal["n"]], offsets=offsets
    )


def with_apply(composer, pipeline):
    return composer.map("Parse", json.loads).apply("Invert", beam.Map(lambda deal: 1 / deal["n"])).map("Text", str)


def with_own_keywords(composer, pipeline):
    return composer.map("Bytes", str.encode, errors="ignore").apply("Pair", beam.Map(lambda line: (1, len(line))))


def unpicklable(composer, pipeline):
    return composer.map("Bytes", str.encode).map("Lock", locked)


def no_steps(composer, pipeline):
    return composer


def outcome(library, program):
    def build(pipeline):
        composer = program(library.CollectionComposer.of(pipeline | beam.Create(LINES)), pipeline)
        is_paired = program is with_own_keywords
        return composer.outputs | beam.CombinePerKey(sum) if is_paired else composer.outputs, composer.failures

    results = []
    outputs, failures = gather(build, results=results)
    assert all(isinstance(failure, library.Failure) for failure in failures)
    rows = [failure.to_dict_with_encoded_elements() for failure in failures]
    for row in rows:
        assert row.pop("timestamp").endswith("+00:00")
        row["stack_trace"] = row["stack_trace"].splitlines()[-1]
    asked = beam.metrics.MetricsFilter().with_namespace(library.FAILURES_METRICS_NAMESPACE)
    counters = {each.key.metric.name: each.result for each in results[0].metrics().query(asked)["counters"]}
    return sorted(outputs), sorted(rows, key=str), counters


@pytest.mark.parametrize(
    "program",
    [plain, with_origin, with_formatter, with_side_input, with_apply, with_own_keywords, unpicklable, no_steps],
)
def test_a_program_gives_the_same(program):
    assert outcome(bycatch.asgarde, program) == outcome(asgarde, program)


def test_all_public_names_are_there():
    assert set(bycatch.asgarde.__all__) == set(asgarde.__all__) - {"__version__"}
    for name in bycatch.asgarde.__all__:
        theirs, ours = getattr(asgarde, name), getattr(bycatch.asgarde, name)
        if isinstance(theirs, type):
            assert {member for member in dir(theirs) if not member.startswith("_")} <= set(dir(ours))
        else:
            assert ours == theirs
