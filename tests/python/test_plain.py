"""What works with no Beam."""

import itertools
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import bycatch
import pytest


def steps_of(folder, text):
    (folder / "steps.yaml").write_text(text)
    return bycatch.Steps.from_yaml(folder / "steps.yaml")


def test_the_package_needs_no_beam_and_brings_the_command():
    assert subprocess.call([sys.executable, "-c", "import bycatch, sys; sys.exit('apache_beam' in sys.modules)"]) == 0
    assert bycatch.__version__ in subprocess.check_output(
        [Path(sys.executable).with_name("bycatch"), "--version"], text=True
    )


def test_a_step_object_has_hooks_and_tags():
    class Sorter:
        def setup(self):
            self.limit = 2

        def process(self, n):
            if n:
                return [n if n < self.limit else bycatch.Tagged("large", n)]

    base = bycatch.Composer.of(range(4)).apply("sort", Sorter())
    result = base.map("text", str).collect()
    assert (result.outputs, result.tagged) == (["1"], {"large": [2, 3]})
    assert base.collect().outputs == [1]


def test_nothing_is_lost_to_a_buffer_or_to_an_input_that_raises():
    class Pairs(list):
        def process(self, n):
            self.append(n)

        def finish_bundle(self):
            yield tuple(self)

    batches = bycatch.Composer.of(1 // n for n in [1, -1, 0]).apply("pair", Pairs()).map("all", list).batches()
    assert next(batches).outputs == [[1, -1]]
    with pytest.raises(ZeroDivisionError):
        next(batches)


def test_endless_input_comes_in_batches():
    batches = bycatch.Composer.of(itertools.count(-5)).map("invert", lambda n: 1 / n).batches(4)
    first, second = next(batches), next(batches)
    assert (len(first.outputs), [failure.position for failure in second.failures]) == (4, [5])


def test_an_outage_kills_nothing_and_one_that_lasts_stops_the_run():
    calls = itertools.count()

    def call(n):
        if 100 <= next(calls) < 135:
            raise ConnectionError
        return n

    retry = bycatch.Retry(attempts=2, base=0.001, outage_limit=1)
    outputs, failures = bycatch.Composer.of(range(1000)).map("call", call, retry=retry).collect()
    assert (sorted(outputs), failures) == (list(range(1000)), [])
    with pytest.raises(bycatch.FatalError, match="outage_limit"):
        bycatch.Composer.of([0]).map("down", lambda n: 1 / n, retry=retry, errors={ArithmeticError: "outage"}).collect()


def outage_from(first_call, calls_refused):
    """Whether each call is answered."""
    calls = itertools.count()
    return lambda: not first_call <= next(calls) < first_call + calls_refused


# The six last elements have 18 attempts between them. With no others at hand, `batches` adds at least 16 probes to 8.
@pytest.mark.parametrize(("way", "calls_refused"), [("collect", 30), ("batches", 20)])
def test_an_outage_at_the_end_of_a_batch_kills_nothing(way, calls_refused):
    is_up = outage_from(1018, calls_refused)

    def call(n):
        if not is_up():
            raise ConnectionError
        return n

    composer = bycatch.Composer.of(range(3000)).with_retry(bycatch.Retry(attempts=3, base=0.001))
    composer = composer.map("same", lambda n: n).map("call", call)
    result = composer.collect() if way == "collect" else bycatch.Result.joined(composer.batches())
    assert (sorted(result.outputs), result.failures) == (list(range(3000)), [])


def test_collect_goes_on_while_an_element_waits_and_keeps_each_origin():
    seen = []

    def call(text):
        seen.append(text)
        if text == "5":
            raise TimeoutError
        return text

    composer = bycatch.Composer.of(range(3000)).filter("odd", lambda n: 1 / (n - 2500) and n % 2).map("text", str)
    result = composer.map("call", call, retry=bycatch.Retry(attempts=2, base=1)).map("last", int).collect()
    assert seen[-1] == "5"
    assert result.outputs == [n for n in range(1, 3000, 2) if n != 5]
    places = [(failure.pipeline_step, failure.position, failure.origin_element) for failure in result.failures]
    assert places == [("call", 5, "5"), ("odd", 2500, "2500")]


def test_ctrl_c_ends_a_backoff():
    def call(_):
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        raise TimeoutError

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        bycatch.Composer.of([1]).map("call", call, retry=bycatch.Retry(base=9999, max=9999)).collect()
    signal.signal(signal.SIGINT, previous)


def test_no_reference_is_leaked():
    element = object()
    before = sys.getrefcount(element)
    composer = bycatch.Composer.of([element] * 100).flat_map("two", lambda each: [each] * 2).filter("all", bool)
    assert len(composer.map("same", lambda each: each).map("fail", len).collect().failures) == 200
    del composer
    assert sys.getrefcount(element) == before


def test_native_steps_give_each_element_back_in_its_own_form(deals):
    elements = ['\ufeff{"id":"a"}\r\n', "\n", b'{"id":"b"}', {"id": "a", "on": date(2024, 1, 31)}]
    outputs, failures = bycatch.Steps.from_yaml(deals).collect(elements)
    assert failures == []
    assert outputs == [
        '{"id":"a","region":"north"}',
        b'{"id":"b","region":"south"}',
        {"id": "a", "on": "2024-01-31", "region": "north"},
    ]


def test_what_is_no_record_is_a_failure(deals):
    elements = [
        b"\xff",
        "\ud800",
        {"id": object()},
        {"id": "a", "amount": float("nan")},
        None,
        "[" * 600,
        " " * 2000 + "1",
    ]
    outputs, failures = bycatch.Steps.from_yaml(deals, {"limits.record_size": "1KiB"}).collect(elements)
    assert outputs == []
    assert [failure.position for failure in failures] == list(range(7))
    assert [failure.reason for failure in failures[:4]] + [failures[6].reason] == ["undecodable"] * 4 + ["too_large"]


def test_a_wrong_file_is_refused_with_its_line(tmp_path):
    with pytest.raises(bycatch.FatalError, match=r"(?s)steps.yaml:2:1.*did you mean `steps`"):
        steps_of(tmp_path, "sink: {postgres: {url: '${NOT_SET}'}}\nstep: []")


@contextmanager
def service(status_for):
    """Python in this process. It gives its URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.send_response_only(status_for(self))
            self.send_header("Content-Length", "0")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_native_steps_release_the_gil_and_retry(tmp_path):
    both, keys = threading.Barrier(2), []

    def once_both_call(request):
        keys.append(request.headers["Idempotency-Key"])
        if keys.count(request.headers["Idempotency-Key"]) > 1:
            return 204
        both.wait(20)
        return 503

    with service(once_both_call) as url, ThreadPoolExecutor(2) as pool:
        steps = steps_of(tmp_path, f"retry: {{base: 1ms}}\nsteps: [{{http: {{url: '{url}'}}}}]")
        assert [result.outputs for result in pool.map(steps.collect, [["{}"]] * 2)] == [["{}"]] * 2
    assert (len(keys), len(set(keys))) == (4, 2)


def test_a_service_that_fails_every_call_is_probed_and_not_sent_the_whole_batch(tmp_path):
    refused_at = []

    def down_for_a_while(request):
        if refused_at and time.monotonic() > refused_at[0] + 1.5:
            return 204
        refused_at.append(time.monotonic())
        return 503

    elements = [f'{{"id":{n}}}' for n in range(1000)]
    with service(down_for_a_while) as url:
        steps = steps_of(tmp_path, f"retry: {{base: 50ms}}\nsteps: [{{http: {{url: '{url}', concurrency: 4}}}}]")
        outputs, failures = steps.collect(elements)
    assert (sorted(outputs), failures) == (sorted(elements), [])
    assert len(refused_at) < 150


def test_an_outage_at_the_end_of_a_native_batch_kills_nothing(tmp_path):
    is_up = outage_from(1018, 30)
    elements = [{"id": n} for n in range(1500)]
    with service(lambda request: 204 if is_up() else 503) as url:
        step = f"{{http: {{url: '{url}', concurrency: 2}}}}"
        steps = steps_of(tmp_path, f"retry: {{attempts: 3, base: 1ms}}\nsteps: [{step}]")
        outputs, failures = steps.collect(elements)
    assert (sorted(outputs, key=lambda output: output["id"]), failures) == (elements, [])


def test_ctrl_c_stops_the_calls_of_a_batch(tmp_path):
    calls = []

    def interrupt_at_first(request):
        calls.append(request.path)
        if len(calls) == 1:
            os.kill(os.getpid(), signal.SIGINT)
        return 204

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with service(interrupt_at_first) as url, pytest.raises(KeyboardInterrupt):
        steps_of(tmp_path, f"steps: [{{http: {{url: '{url}', rate: 50/s}}}}]").collect(["{}"] * 1000)
    signal.signal(signal.SIGINT, previous)
    assert len(calls) < 500


def test_a_stored_failure_has_the_cause_that_a_run_gives_it(tmp_path):
    with service(lambda request: 404) as url:
        ends = "name: calls\nsource: {file: in.jsonl}\nsink: {file: out.jsonl}\n"
        steps = steps_of(tmp_path, ends + f"steps: [{{http: {{url: '{url}'}}}}]")
        bycatch.Pipeline(steps.path).add_failures(steps.collect(["{}"]).failures)
    groups = subprocess.run(
        [Path(sys.executable).with_name("bycatch"), "dlq", "groups", steps.path], capture_output=True
    )
    assert b"answered 404" in groups.stdout


def test_batches_grow_only_where_a_step_waits_for_calls(tmp_path):
    elements = [f'{{"id":{n}}}' for n in range(50_000)]

    def calls_in_each_batch(more_steps):
        steps = steps_of(tmp_path, f"steps: [{{filter: 'record.id % 512 == 0'}}, {more_steps}]")
        batches = list(steps.batches(elements, size=None))
        assert bycatch.Result.joined(batches).outputs == elements[::512]
        return [len(batch.outputs) for batch in batches]

    with service(lambda request: 204) as url:
        assert max(calls_in_each_batch(f"{{http: {{url: '{url}'}}}}")) > 2
    assert max(calls_in_each_batch("")) == 2


def test_a_file_is_run_and_its_dead_letters_are_read_and_replayed(deals):
    deals.with_name("in.jsonl").write_text('{"id":"a"}\n{"id":"b","amount":-1}\n{"id":"c"}\n')
    pipeline = bycatch.Pipeline(deals)
    assert pipeline.run()["written"] == 1
    assert [letter["position"] for letter in pipeline.dead_letters(step="clean")] == [2]
    assert len(pipeline.groups()) == 2
    deals.write_text(deals.read_text().replace(", min: 0", ""))
    pipeline.replay(all=True, dry_run=True)
    assert pipeline.status()["dead"] == 2
    pipeline.replay(id=[1, 2])
    pipeline.discard(all=True)
    assert {"written": 2, "dead": 0, "discarded": 1}.items() <= pipeline.status().items()
    with pytest.raises(bycatch.FatalError, match="--all"):
        pipeline.replay()


def test_failures_are_redacted_until_they_reach_the_store(deals):
    record = '{"email":"ann@example.com"}'
    _, failures = bycatch.Steps.from_yaml(deals).collect([record, record])
    assert "ann@" not in repr(failures) + json.dumps([failures[0].to_dict(), failures[0].to_java_bad_record()])
    pipeline = bycatch.Pipeline(deals)
    assert [pipeline.add_failures(failures)["imported"] for _ in range(2)] == [2, 0]
    assert [letter["raw_message"] for letter in pipeline.dead_letters(reveal=True)] == [record, record]


@pytest.mark.parametrize("page", ["python.md", "beam.md", "migrating.md"])
def test_the_manuals_examples_run(page, deals):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    program = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    deals.with_name("in.jsonl").write_text('{"id":"a","amount":4}\n{"id":"b","amount":0}\n{}\n')
    result = subprocess.run(
        [sys.executable, "-c", program, "--runner=FnApiRunner"],
        cwd=deals.parent,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    assert bycatch.Pipeline(deals).status()["read"] > 0


def test_a_replay_does_not_pass_over_the_function_that_failed(deals):
    pipeline = bycatch.Pipeline(deals)
    pipeline.add_failures(bycatch.Composer.of(['{"id": "a"}']).map("convert", int).collect().failures)
    with pytest.raises(bycatch.FatalError, match="`convert`, which this file does not have"):
        pipeline.replay(all=True)
    assert pipeline.status()["dead"] == 1
    assert pipeline.replay(all=True, without_their_step=True)["fixed"] == 1


def test_an_empty_list_of_ids_selects_nothing(deals):
    pipeline = bycatch.Pipeline(deals)
    pipeline.add_failures(bycatch.Composer.of(["a"]).map("convert", int).collect().failures)
    assert list(pipeline.dead_letters(id=[])) == list(pipeline.dead_letters(group=[])) == []
    assert pipeline.discard(id=[], step="convert")["discarded"] == 0
    assert pipeline.status()["dead"] == 1
