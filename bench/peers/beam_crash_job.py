"""Records that crash their step, in Beam: beam_crash_job.py INPUT GOOD BAD plain|subprocess"""

import ctypes
import json
import sys

import apache_beam as beam


def trouble(line: str) -> str:
    record = json.loads(line)
    if record["do"] == "segfault":
        ctypes.string_at(0)
    return json.dumps(record)


def main(source: str, good: str, bad: str, mode: str) -> None:
    # Named, since the default runner would try to download Prism.
    with beam.Pipeline("FnApiRunner", argv=[]) as pipeline:
        step = beam.Map(trouble).with_exception_handling(use_subprocess=mode == "subprocess")
        results = pipeline | beam.io.ReadFromText(source) | step
        results.good | "Good" >> beam.io.WriteToText(good, shard_name_template="")
        results.bad | beam.Map(lambda failure: failure[0]) | "Bad" >> beam.io.WriteToText(bad, shard_name_template="")


if __name__ == "__main__":
    main(*sys.argv[1:5])
