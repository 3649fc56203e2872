"""What only Beam has: windows, side inputs, DoFns, counters, labels and error handlers."""

import json
import os

import apache_beam as beam
import bycatch
import pytest
from apache_beam.io.gcp.pubsub import PubsubMessage
from apache_beam.testing.test_stream import TestStream as Stream
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import error_handling, userstate, window
from bycatch.beam import BIGQUERY_SCHEMA, FAILURE_COUNTERS, ByCategory, Composer, ErrorHandler, Steps, WriteToStore
from running import gather


def placed(element, time=beam.DoFn.TimestampParam, within=beam.DoFn.WindowParam):
    return element, int(time), int(within.start)


def in_windows(pipeline, elements, window_fn):
    stamped = (
        pipeline | beam.Create(enumerate(elements)) | beam.MapTuple(lambda n, each: window.TimestampedValue(each, n))
    )
    return stamped | beam.WindowInto(window_fn)


def test_steps_keep_each_window_and_timestamp(deals, runner):
    lines = [json.dumps({"id": "a", "amount": n if n % 50 else -1 - n}) for n in range(300)]

    def build(pipeline):
        result = in_windows(pipeline, lines, window.SlidingWindows(10, 5)) | Steps.from_yaml(deals)
        deals.with_name("accounts.csv").unlink()
        deals.unlink()
        return result.outputs | "Good" >> beam.Map(placed), result.failures | "Bad" >> beam.Map(placed)

    outputs, failures = gather(build, runner)
    seen = [(json.loads(line)["amount"], *place) for line, *place in outputs]
    seen += [(-1 - json.loads(failure.origin_element)["amount"], *place) for failure, *place in failures]
    assert sorted(seen) == [(n, n, n // 5 * 5 - back) for n in range(300) for back in (5, 0)]
    assert len(failures) == 12 and all(json.loads(line)["region"] == "north" for line, *_ in outputs)


@pytest.mark.parametrize("runner", ["direct", "prism"], indirect=True)
def test_streaming_holds_no_element_past_its_window(deals, runner):
    stream = Stream()
    for second in range(0, 30, 5):
        stream.add_elements([window.TimestampedValue({"id": "a", "amount": n}, second) for n in (-1, 0, 1, 2)])
        stream.advance_watermark_to(second + 5)
    options = beam.options.pipeline_options.PipelineOptions(
        ["--runner=BundleBasedDirectRunner", "--streaming", *runner]
    )
    with beam.Pipeline(options=options) as pipeline:
        result = (
            pipeline
            | stream.advance_watermark_to_infinity()
            | beam.WindowInto(window.FixedWindows(10))
            | Steps.from_yaml(deals)
        )
        composer = Composer.of(result.outputs).map("Share", lambda deal: 4 // deal["amount"])
        failed = (result.failures, composer.failures) | beam.Flatten() | beam.Map(lambda _: 100)
        sums = (composer.outputs, failed) | "Both" >> beam.Flatten() | beam.CombineGlobally(sum).without_defaults()
        assert_that(sums | beam.Map(placed), equal_to([(412, start + 9, start) for start in (0, 10, 20)]))


def test_a_pubsub_message_keeps_its_attributes(deals):
    deals.write_text("steps: [{check: meta.headers.kind == 'deal'}, {set: {key: meta.key}}]")

    def build(pipeline):
        messages = [PubsubMessage(b"{}", {"kind": kind}, ordering_key="k") for kind in ("deal", "other")]
        result = pipeline | beam.Create(messages) | Steps.from_yaml(deals)
        return result.outputs, result.failures

    (output,), (failure,) = gather(build)
    assert (output.data, output.attributes) == (b'{"key":"k"}', {"kind": "deal"})
    row = failure.to_bigquery_row()
    assert row["key"] == "k" and "other" in row["headers"]
    kinds = {"STRING": str, "TIMESTAMP": str, "INTEGER": int, "BOOLEAN": bool}
    columns = {column["name"]: kinds[column["type"]] for column in BIGQUERY_SCHEMA["fields"]}
    assert all(isinstance(value, columns[name] | None) for name, value in row.items())


def test_side_inputs_are_those_of_each_window(runner):
    def build(pipeline):
        numbers = in_windows(pipeline, range(40), window.FixedWindows(10))
        least = numbers | beam.CombineGlobally(min).without_defaults()
        composer = (
            Composer.of(numbers)
            .map("Same", int)
            .map(
                "Rebase",
                lambda n, base, *, window: n - base + len(window),
                beam.pvalue.AsSingleton(least),
                window=beam.pvalue.AsList(numbers),
            )
            .map("Invert", lambda n: n + 0 // (n - 10))
        )
        return composer.outputs, composer.failures

    outputs, failures = gather(build, runner)
    assert sorted(outputs) == sorted([*range(11, 20)] * 4)
    assert sorted((failure.input_element, failure.origin_element) for failure in failures) == [
        ("10", n) for n in ("0", "10", "20", "30")
    ]


def test_every_point_of_a_composer_can_be_read_and_each_step_runs_once(tmp_path):
    def note(n):
        with (tmp_path / "log").open("a") as file:
            file.write(".")
        return 6 // n

    def build(pipeline):
        first = Composer.of(pipeline | beam.Create([0, 1, 2])).map("First", note)
        branches = [first.map(f"Add {k}", lambda n: 12 // (n - k)) for k in (3, 6)]  # noqa: B023
        return [branches[0].outputs, first.outputs, branches[1].outputs, first.failures, branches[1].failures]

    *outputs, early, all_failures = gather(build)
    assert [sorted(each) for each in outputs] == [[4], [3, 6], [-4]]
    assert (len(early), sorted(failure.origin_element for failure in all_failures)) == (1, ["0", "1"])
    assert (tmp_path / "log").read_text() == "..."


def test_a_function_can_tag_and_stamp():
    def route(n):
        return beam.TaggedOutput("odd", n) if n % 2 else window.TimestampedValue(n, 100 + n)

    def build(pipeline):
        composer = (
            Composer.of(in_windows(pipeline, range(3), window.FixedWindows(10)))
            .map("Route", route)
            .map("Invert", lambda n: 2 // n)
        )
        return [
            each | name >> beam.Map(placed)
            for name, each in {"A": composer.outputs, "B": composer.tagged("odd"), "C": composer.failures}.items()
        ]

    outputs, odd, ((failure, *place),) = gather(build)
    assert (outputs, odd, failure.origin_element, place) == ([(1, 102, 100)], [(1, 1, 0)], "0", [100, 100])


class Words(beam.DoFn):
    def setup(self):
        self.timeouts = 2

    def process(self, line: str, separator, time=beam.DoFn.TimestampParam):
        if self.timeouts:
            self.timeouts -= 1
            raise TimeoutError
        for word in line.split(separator):
            if word == "WORSE":
                raise ValueError("first line\nsecond line")
            yield beam.TaggedOutput("short", word) if len(word) == 1 else word


def test_apply_takes_any_dofn_with_origin_retries_and_whole_messages(runner):
    def build(pipeline):
        separator = beam.pvalue.AsSingleton(pipeline | "Separator" >> beam.Create([","]))
        composer = (
            Composer.of(pipeline | beam.Create(["real,a,bad", "lost,worse"]))
            .with_retry(bycatch.Retry(base=0.001))
            .map("Upper", str.upper)
            .apply("Words", beam.ParDo(Words(), separator).with_outputs("short"))
            .apply("Check", beam.Map(lambda word, length: word[length] and word, 3))
            .map("Lower", str.lower)
        )
        return composer.outputs, composer.tagged("short"), composer.failures

    outputs, short, failures = gather(build, runner)
    assert (outputs, short) == (["real"], ["A"])
    assert sorted((f.pipeline_step, f.input_element, f.origin_element, f.exception_message) for f in failures) == [
        ("Check", "BAD", "real,a,bad", "string index out of range"),
        ("Words", "LOST,WORSE", "lost,worse", "first line\nsecond line"),
    ]


class Total(beam.DoFn):
    SUM = userstate.CombiningValueStateSpec("sum", sum)
    END = userstate.TimerSpec("end", beam.TimeDomain.WATERMARK)

    def process(self, pair, key=beam.DoFn.KeyParam, total=beam.DoFn.StateParam(SUM), end=beam.DoFn.TimerParam(END)):  # noqa: B008
        total.add(int(pair[1]))
        end.set(0)

    @userstate.on_timer(END)
    def give(self, key=beam.DoFn.KeyParam, total=beam.DoFn.StateParam(SUM)):  # noqa: B008
        yield key, total.read()


def test_apply_takes_a_stateful_dofn():
    def build(pipeline):
        composer = (
            Composer.of(pipeline | beam.Create(["a1", "a2", "ax", "no pair"]))
            .map("Pair", tuple)
            .apply("Total", Total())
        )
        return composer.outputs, composer.failures

    outputs, failures = gather(build)
    assert (outputs, sorted(failure.origin_element for failure in failures)) == ([("a", 3)], ["ax", "no pair"])


def test_apply_keeps_types_and_hides_its_wrapper():
    class Pair(beam.DoFn):
        def process(self, _, windowed=beam.DoFn.WindowedValueParam):
            yield "key", windowed.value

    def build(pipeline):
        numbers = pipeline | beam.Create([1, 2])
        assert Composer.of(numbers).apply("Keep", beam.Filter(bool)).outputs.element_type is int
        return [
            Composer.of(numbers).map("Double", lambda n: 2 * n).apply("Pair", Pair()).outputs | beam.CombinePerKey(sum)
        ]

    assert gather(build) == [[("key", 6)]]


def test_a_late_failure_reaches_the_store(deals):
    stream = (
        Stream()
        .advance_watermark_to(20)
        .add_elements([window.TimestampedValue("{", 3)])
        .advance_watermark_to_infinity()
    )
    options = beam.options.pipeline_options.PipelineOptions(["--runner=BundleBasedDirectRunner", "--streaming"])
    with beam.Pipeline(options=options) as pipeline:
        (pipeline | stream | beam.WindowInto(window.FixedWindows(10)) | Steps.from_yaml(deals)).failures | WriteToStore(
            deals
        )
    assert bycatch.Pipeline(deals).status()["dead"] == 1


def test_each_step_has_a_counter_and_labels_are_stable(deals):
    labels, results = [], []

    def build(pipeline):
        result = pipeline | beam.Create(["{", "{}", "{}", '{"id":"a"}']) | Steps.from_yaml(deals)
        composer = Composer.of(result.outputs).map("Parse", json.loads).map("Amount", lambda deal: deal["amount"])
        assert composer.failures is composer.failures and composer.outputs is composer.outputs
        labels.append({label for label in pipeline.applied_labels if "/" not in label})
        return []

    for _ in range(2):
        gather(build, results=results)
    counters = results[0].metrics().query(beam.metrics.MetricsFilter().with_namespace(FAILURE_COUNTERS))["counters"]
    assert {each.key.metric.name: each.result for each in counters} == {"decode": 1, "clean": 2, "Amount": 1}
    assert labels[0] == labels[1] == {"Create", "Steps(deals.yaml)", "Parse", "Get all failures of Amount"}


def test_beams_error_handler_gets_our_failures_with_its_own(runner):
    def build(pipeline):
        numbers = pipeline | beam.Create([0, 1])
        with error_handling.CollectingErrorHandler() as handler:
            theirs = beam.Map(lambda n: 1 // n).with_exception_handling(error_handler=handler, threshold=1, timeout=30)
            ours = Composer.of(numbers | theirs).map("Length", len)
            handler.add_error_pcollection(ours.failures | beam.Map(bycatch.Failure.to_bad_record))
        return [handler.output()]

    (bad,) = gather(build, runner)
    assert {(str(element), kind) for element, (kind, _, _) in bad} == {("0", ZeroDivisionError), ("1", TypeError)}
    letters = [bycatch.Failure.from_bad_record(each, "Any").to_dict() for each in bad]
    assert {(letter["raw_message"], letter["category"]) for letter in letters} == {("0", "poison"), ("1", "validation")}


def test_what_beam_catches_in_a_subprocess_joins_our_failures(tmp_path):
    def build(pipeline):
        with error_handling.CollectingErrorHandler() as handler:
            theirs = beam.Map(lambda n: n or os._exit(1)).with_exception_handling(
                error_handler=handler,
                use_subprocess=True,
                on_failure_callback=lambda _, element: (tmp_path / "told").write_text(str(element)),
            )
            ours = Composer.of(pipeline | beam.Create([0, 1]) | theirs).map("Length", len)
            handler.add_error_pcollection(ours.failures | beam.Map(bycatch.Failure.to_bad_record))
        return [handler.output()]

    (bad,) = gather(build)
    assert {(str(element), kind.__name__) for element, (kind, _, _) in bad} == {
        ("0", "BrokenProcessPool"),
        ("1", "TypeError"),
    }
    assert (tmp_path / "told").read_text() == "0"


def test_an_error_handler_must_be_closed_once_and_last():
    pipeline = beam.Pipeline("FnApiRunner")
    bad = pipeline | beam.Create([1])
    handler = ErrorHandler(beam.Map(print))
    handler.add_error_pcollection(bad)
    for misuse in [handler.output, pipeline.run]:
        with pytest.raises(RuntimeError, match="closed"):
            misuse()
    handler.close()
    for misuse in [handler.close, lambda: handler.add_error_pcollection(bad)]:
        with pytest.raises(RuntimeError, match="closed already"):
            misuse()


def test_failures_are_routed_and_stored_and_replay_without_their_siblings(deals, runner):
    deals.write_text(deals.read_text().replace("steps:\n", "steps:\n  - split: record.deals\n"))
    lines = ['{"deals":[{"id":"a"},{"id":"b","amount":-1,"email":"ann@example.com"}]}'] * 200 + ["{"] * 3

    def build(pipeline):
        result = pipeline | beam.Create(lines) | Steps.from_yaml(deals)
        parts = result.failures | ByCategory()
        return result.outputs, parts["poison"], parts["validation"] | WriteToStore(deals)

    outputs, poison, added = gather(build, runner)
    assert (len(outputs), len(poison), sum(added)) == (200, 3, 200)
    pipeline = bycatch.Pipeline(deals)
    assert [group["count"] for group in pipeline.groups()] == [200]
    deals.write_text(deals.read_text().replace(", min: 0", ""))
    pipeline.replay(all=True)
    assert (
        deals.with_name("out.jsonl").read_text()
        == '{"id":"b","amount":-1,"email":"ann@example.com","region":"south"}\n' * 200
    )


@pytest.mark.parametrize("runner", ["two processes", "prism"], indirect=True)
def test_two_workers_share_the_work(runner):
    def build(pipeline):
        numbers = pipeline | beam.Create(range(2000)) | beam.Reshuffle()
        first = Composer.of(numbers).map("First", lambda n: [os.getpid()])
        return [first.apply("Second", beam.FlatMap(lambda pids: [*pids, os.getpid()])).outputs]

    (pids,) = gather(build, runner)
    assert len(pids) == 4000 and len(set(pids) - {os.getpid()}) == 2
