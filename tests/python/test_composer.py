"""Both composers, on the same cases."""

import json
import pickle
import random
import threading
from datetime import UTC, datetime, timedelta

import bycatch
import pytest

QUICK = bycatch.Retry(attempts=3, base=0.001)


def refuse(exception):
    def function(_):
        raise exception

    return function


def validate(word):
    if word == "BAD":
        raise ValueError("no good\nat all")
    return word


def test_no_steps_pass_the_input_through(compose):
    assert tuple(compose([1, 2], lambda steps: steps)) == ([1, 2], [])


def test_a_failure_has_its_input_and_its_origin(compose):
    outputs, (failure,) = compose(
        ["real,bad"],
        lambda steps: steps.map("upper", str.upper).flat_map("split", str.split, ",").map("validate", validate),
    )
    assert outputs == ["REAL"]
    assert (failure.pipeline_step, failure.input_element, failure.origin_element) == ("validate", "BAD", "real,bad")
    assert (failure.exception_type, failure.exception_message) == ("ValueError", "no good\nat all")
    assert (failure.input_element_bytes, failure.origin_element_bytes) == (b"BAD", b"real,bad")
    assert "in validate\n" in failure.stack_trace and failure.stack_trace.endswith("ValueError: no good\nat all\n")
    assert abs(datetime.now(UTC) - failure.timestamp) < timedelta(minutes=5)

    letter = failure.to_dict()
    assert (letter["raw_message"], letter["element"], letter["category"]) == ("real,bad", "BAD", "validation")
    assert "no good" not in letter["stack_trace"].split("raise")[0]
    assert " ".join(failure.to_asgarde_row()) == (
        "pipeline_step input_element origin_element exception_type exception_message stack_trace timestamp"
    )
    java = failure.to_java_bad_record()
    assert java["record"] == {
        "humanReadableJsonRecord": "real,bad",
        "encodedRecord": "cmVhbCxiYWQ=",
        "coder": "StringUtf8Coder",
    }
    assert java["failure"]["description"] == "validate"
    element, (kind, described, lines) = failure.to_bad_record()
    assert (element, kind, described) == ("real,bad", ValueError, "ValueError('no good\\nat all')")
    assert "".join(lines) == failure.stack_trace


def test_a_predicate_that_raises_fails_and_one_that_says_no_does_not(compose):
    outputs, failures = compose([0, 1, 2], lambda steps: steps.filter("keep", lambda n: 1 / n < 1))
    assert (outputs, [failure.input_element for failure in failures]) == ([2], ["0"])


def test_a_flat_map_that_yields_and_then_raises_gives_nothing(compose):
    def twice(n):
        yield n
        yield 1 // n

    outputs, failures = compose(
        [0, 1], lambda steps: steps.flat_map("twice", twice).flat_map("none", lambda n: [n][:n])
    )
    assert (outputs, len(failures)) == ([1, 1], 1)


def test_one_function_in_two_steps_reports_each_name(compose):
    def fall(n):
        return n - n // n

    result = compose([0, 1, 1, 2], lambda steps: steps.map("first", fall).map("second", fall))
    assert (result.outputs, result.failures_by_step) == ([0], {"first": 1, "second": 2})


def test_exceptions_are_classified_by_their_nearest_class(compose):
    class Refused(ConnectionRefusedError):
        pass

    cases = {
        "validation invalid 0": [ValueError(), TypeError(), UnicodeError(), KeyError()],
        "poison failed 0": [json.JSONDecodeError("", "", 0), UnicodeDecodeError("", b"", 0, 1, ""), RuntimeError()],
        "poison max_retries_exceeded 2": [TimeoutError(), Refused()],
    }
    exceptions = [exception for listed in cases.values() for exception in listed]
    _, failures = compose(
        range(len(exceptions)),
        lambda steps: steps.map(
            "raise", lambda n: refuse(exceptions[n])(n), retry=QUICK, errors={LookupError: "validation"}
        ),
    )
    failures.sort(key=lambda failure: failure.input_element)
    assert [f"{failure.category} {failure.reason} {failure.retry_count}" for failure in failures] == [
        verdict for verdict, listed in cases.items() for _ in listed
    ]


def test_a_retry_repeats_only_its_own_step_and_lets_others_pass(compose):
    def double(record):
        record["n"] *= 2
        return record

    def flaky(record, calls=[]):  # noqa: B006
        calls.append(record["n"])
        if record["n"] == 2 and calls.count(2) < 3:
            raise TimeoutError
        return record["n"], len(calls)

    outputs, failures = compose(
        [[1, 2, 3]],
        lambda steps: (
            steps.flat_map("make", lambda ns: [{"n": n} for n in ns])
            .map("double", double)
            .map("call", flaky, retry=QUICK)
        ),
    )
    assert (sorted(outputs), failures) == ([(2, 5), (4, 2), (6, 3)], [])


@pytest.mark.parametrize("exception", [MemoryError("out of it"), OSError(28, "out of it")])
def test_a_lack_of_memory_or_space_stops_the_run(compose, exception):
    with pytest.raises(Exception, match="out of it"):
        compose([1], lambda steps: steps.with_errors({Exception: "validation"}).map("grow", refuse(exception)))


def test_elements_become_text_only_when_they_fail_and_a_formatter_hides_them(compose, tmp_path):
    log = tmp_path / "log"

    def parse(text):
        return 1 // text.isdigit()

    def masked(text):
        with log.open("a") as file:
            file.write(text + "\n")
        return text[0] + "*" * (1 // (text != "Worse"))

    _, failures = compose(["1", "Bad", "Worse"], lambda steps: steps.with_formatter(masked).map("parse", parse))
    assert sorted(failure.origin_element for failure in failures) == [
        "(could not be formatted: ZeroDivisionError)",
        "B*",
    ]
    assert set(log.read_text().split()) == {"Bad", "Worse"}
    assert b"Bad" not in pickle.dumps(failures) and b"Worse" not in pickle.dumps(failures)


def test_no_exception_breaks_the_job(compose):
    def fail(n):
        class Mute(Exception):
            def __str__(self):
                raise RuntimeError

        raise [ValueError(threading.Lock()), Mute(), ValueError("\ud800")][n]

    _, failures = compose(range(3), lambda steps: steps.map("fail", fail))
    locked, mute, surrogate = sorted(pickle.loads(pickle.dumps(failures)), key=lambda failure: failure.input_element)
    assert (locked.exception_type, locked.category) == (
        "ValueError",
        "validation",
    ) and "lock" in locked.exception_message
    assert mute.to_dict()["error_message"] == "(could not be formatted: RuntimeError)"
    assert surrogate.to_dict()["error_message"] == "\\ud800"


def test_bytes_come_back_exactly(compose):
    _, (failure,) = compose([b"\xff\x00"], lambda steps: steps.map("decode", bytes.decode))
    assert (failure.to_dict()["raw_base64"], failure.category) == ("/wA=", "poison")


def test_hooks_surround_the_calls(compose, tmp_path):
    def noting(word):
        def note(*_):
            with (tmp_path / "log").open("a") as file:
                file.write(word + " ")

        return note

    hooks = {f"{hook}_action": noting(hook) for hook in ["setup", "start_bundle", "finish_bundle", "teardown"]}
    compose([1], lambda steps: steps.map("first", abs).map("note", noting("call"), **hooks))
    assert (tmp_path / "log").read_text().split() == ["setup", "start_bundle", "call", "finish_bundle", "teardown"]


def test_an_outage_from_the_first_element_on_kills_nothing(compose):
    def call(n, calls=[]):  # noqa: B006
        calls.append(n)
        if len(calls) < 70:
            raise ConnectionRefusedError
        return n

    outputs, failures = compose(range(200), lambda steps: steps.map("call", call, retry=bycatch.Retry(2, 0.001, 0.002)))
    assert (sorted(outputs), failures) == (list(range(200)), [])


def test_outputs_can_be_tagged_and_a_function_cannot_be_async(compose):
    async def later(n):
        return n

    assert compose(
        [1, 2], lambda steps: steps.map("tag", lambda n: bycatch.Tagged("odd", n) if n % 2 else n)
    ).outputs == [2]
    with pytest.raises(TypeError, match="async"):
        compose([1], lambda steps: steps.map("later", later))


def test_wrong_use_is_refused_at_once(compose):
    with pytest.raises(ValueError, match="name of its own"):
        compose([1], lambda steps: steps.map("same", abs).map("same", abs))
    with pytest.raises(ValueError, match="validation, poison"):
        compose([1], lambda steps: steps.with_errors({KeyError: "dead"}))


def test_random_chains_agree_with_plain_loops(compose):
    chance = random.Random(1)
    functions = {
        "map": (lambda n: n * 3 + 1 // (n % 11), lambda out: [out]),
        "flat_map": (lambda n: [n + 1 // (n % 13)] * (n % 3), list),
    }
    kinds = chance.choices(list(functions), k=5)
    inputs = [chance.randrange(1000) for _ in range(3000)]
    alive, dead = [(n, n) for n in inputs], []
    for index, kind in enumerate(kinds):
        before, alive = alive, []
        for origin, n in before:
            try:
                alive += [(origin, out) for out in functions[kind][1](functions[kind][0](n))]
            except ZeroDivisionError:
                dead.append((str(index), str(n), str(origin)))

    def build(steps):
        for index, kind in enumerate(kinds):
            steps = getattr(steps, kind)(str(index), functions[kind][0])
        return steps

    outputs, failures = compose(inputs, build)
    assert sorted(outputs) == sorted(n for _, n in alive)
    assert sorted((f.pipeline_step, f.input_element, f.origin_element) for f in failures) == sorted(dead)
