"""The main job in Beam, with a try/except DoFn, on the direct runner: beam_job.py INPUT GOOD BAD"""

import json
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import apache_beam as beam


class Clean(beam.DoFn):
    def process(self, line: str) -> Iterator[Any]:
        try:
            deal = json.loads(line)
            if not deal.get("record_id"):
                raise ValueError("record_id is missing")
            amount = float(deal.get("amount", 0))
            if amount < 0:
                raise ValueError("amount is negative")
            clean = {"record_id": str(deal["record_id"]), "amount": amount, "stage": deal.get("stage", "Unknown")}
            yield json.dumps(clean | {"_processed_at": datetime.now(UTC).isoformat()})
        except (ValueError, TypeError) as error:
            letter = {"raw_message": line, "error_type": type(error).__name__, "error_message": str(error)}
            yield beam.pvalue.TaggedOutput("bad", json.dumps(letter))


def main(source: str, good: str, bad: str) -> None:
    # Named, since the default runner would try to download Prism.
    with beam.Pipeline("FnApiRunner", argv=[]) as pipeline:
        deals = pipeline | beam.io.ReadFromText(source) | beam.ParDo(Clean()).with_outputs("bad", main="good")
        deals.good | "Good" >> beam.io.WriteToText(good, shard_name_template="")
        deals.bad | "Bad" >> beam.io.WriteToText(bad, shard_name_template="")


if __name__ == "__main__":
    main(*sys.argv[1:4])
