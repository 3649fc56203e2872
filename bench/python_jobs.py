"""The main job in Python, in each way that is compared. Arguments: DEALS PIPELINE ROUNDS WAY...

Prints each way's median seconds as JSON. The ways take turns, on lines that are in memory and on one thread.
"""

import io
import json
import logging
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import apache_beam as beam
import bycatch
import bycatch.beam
import orjson
from asgarde import CollectionComposer

Deal = dict[str, Any]
Ends = tuple[Any, Any]
LINES = Path(sys.argv[1]).read_bytes().splitlines()


def with_id(deal: Deal) -> Deal:
    if not deal.get("record_id"):
        raise ValueError("record_id is missing")
    return deal


def cleaned(deal: Deal) -> Deal:
    amount = float(deal.get("amount", 0))
    if amount < 0:
        raise ValueError("amount is negative")
    return {"record_id": str(deal["record_id"]), "amount": amount, "stage": deal.get("stage", "Unknown")}


def stamped(deal: Deal) -> Deal:
    return deal | {"_processed_at": datetime.now(UTC).isoformat()}


def with_try(line: bytes) -> Iterator[Any]:
    try:
        yield json.dumps(stamped(cleaned(with_id(json.loads(line))))).encode()
    except Exception as error:
        yield beam.TaggedOutput("bad", {"raw_message": line, "error": repr(error)})


def five_steps(composer: Any) -> Ends:
    for function in (json.loads, with_id, cleaned, stamped, json.dumps):
        composer = composer.map(function.__name__, function)
    return composer.outputs, composer.failures


def five_light_steps(composer: Any) -> Ends:
    for index in range(5):
        composer = composer.map(f"Strip {index}", bytes.strip)
    return composer.outputs, composer.failures


def one_asgarde_step(lines: Any) -> Ends:
    composer = CollectionComposer.of(lines).map(
        "All", lambda line: json.dumps(stamped(cleaned(with_id(json.loads(line))))).encode()
    )
    return composer.outputs, composer.failures


def native_steps(lines: Any) -> Ends:
    result = lines | bycatch.beam.Steps.from_yaml(sys.argv[2])
    return result.outputs, result.failures


ON_BEAM: dict[str, Callable[[Any], Any]] = {
    "identity": lambda lines: [lines],
    "Steps": native_steps,
    "try/except": lambda lines: list(lines | beam.FlatMap(with_try).with_outputs("bad", main="good")),
    "Asgarde, one step": one_asgarde_step,
    "Composer": lambda lines: five_steps(bycatch.beam.Composer.of(lines)),
    "Asgarde": lambda lines: five_steps(CollectionComposer.of(lines)),
    "Composer, light": lambda lines: five_light_steps(bycatch.beam.Composer.of(lines)),
    "Asgarde, light": lambda lines: five_light_steps(CollectionComposer.of(lines)),
}


class Count(beam.DoFn):
    def __init__(self, name: str) -> None:
        self.counter = beam.metrics.Metrics.counter("bench", name)

    def start_bundle(self) -> None:
        self.count = 0

    def process(self, _: Any) -> None:
        self.count += 1

    def finish_bundle(self) -> None:
        self.counter.inc(self.count)


def on_beam(way: str) -> int:
    """Each way gives its count of outputs."""
    pipeline = beam.Pipeline("FnApiRunner")
    lines = pipeline | beam.Impulse() | beam.FlatMap(lambda _: sys.modules["__main__"].LINES).with_output_types(bytes)
    for name, end in zip(["good", "bad"], ON_BEAM[way](lines), strict=False):
        end | name >> beam.ParDo(Count(name))
    counts = {each.key.metric.name: each.result for each in pipeline.run().metrics().query()["counters"]}
    if counts["good"] + counts.get("bad", 0) != len(LINES):
        sys.exit(f"{way} lost records")
    return int(counts["good"])


def orjson_loop() -> int:
    good, bad = io.BytesIO(), []
    for line in LINES:
        try:
            deal = orjson.loads(line)
            amount = float(deal.get("amount", 0))
            if not deal.get("record_id") or amount < 0:
                raise ValueError("it is not valid")
            kept = {"record_id": str(deal["record_id"]), "amount": amount, "stage": deal.get("stage", "Unknown")}
            kept["_processed_at"] = datetime.now(UTC)
            good.write(orjson.dumps(kept, option=orjson.OPT_APPEND_NEWLINE))
        except ValueError as error:
            bad.append((line, repr(error)))
    return len(LINES) - len(bad)


def native_loop() -> int:
    good, bad = io.BytesIO(), []
    for result in bycatch.Steps.from_yaml(sys.argv[2]).batches(LINES):
        good.write(b"\n".join([*result.outputs, b""]))
        bad += result.failures
    return len(LINES) - len(bad)


def functions_alone() -> int:
    """The least that any composer of the five can take."""
    good = 0
    for line in LINES:
        try:
            json.dumps(stamped(cleaned(with_id(json.loads(line)))))
            good += 1
        except ValueError:
            pass
    return good


LOOPS = {"native": native_loop, "orjson": orjson_loop, "functions alone": functions_alone}


def run(way: str) -> int:
    return LOOPS[way]() if way in LOOPS else on_beam(way)


def main() -> None:
    logging.disable(logging.WARNING)
    times: dict[str, list[float]] = {way: [] for way in sys.argv[4:]}
    counts = set()
    for _ in range(int(sys.argv[3])):
        for way, taken in times.items():
            start = time.perf_counter()
            counts.add(run(way))
            taken.append(time.perf_counter() - start)
    if len(counts - {len(LINES)}) != 1:
        sys.exit(f"the ways wrote different counts: {counts}")
    print(json.dumps({way: statistics.median(taken) for way, taken in times.items()}))


if __name__ == "__main__":
    main()
