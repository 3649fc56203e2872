"""Where the wheel is: python_job.py steps|beam|composer|run|letters INPUT. Prints the seconds and the outputs."""

import json
import sys
import time
from pathlib import Path

import bycatch


def on_beam(lines: list[bytes]) -> tuple[float, int]:
    """On the direct runner, with the start of the job but not the import of Beam."""
    import apache_beam as beam
    import bycatch.beam

    start = time.perf_counter()
    outputs: list[bytes] = []
    # By name, since Beam copies what a function holds.
    vars(sys.modules["__main__"]).update(LINES=lines, OUTPUTS=outputs)
    with beam.Pipeline("FnApiRunner") as pipeline:
        given = pipeline | beam.Impulse() | beam.FlatMap(lambda _: sys.modules["__main__"].LINES)
        result = given | bycatch.beam.Steps.from_yaml("p.yaml")
        result.outputs | beam.FlatMap(lambda output: sys.modules["__main__"].OUTPUTS.append(output))
    return time.perf_counter() - start, len(outputs)


def main(way: str, source: Path) -> None:
    lines = [] if way in ("run", "letters") else source.read_bytes().splitlines()
    if way == "beam":
        print(*on_beam(lines))
        return
    start = time.perf_counter()
    if way == "run":
        outputs = bycatch.Pipeline("p.yaml").run()["written"]
    elif way == "letters":
        outputs = sum(1 for _ in bycatch.Pipeline("p.yaml").dead_letters(reveal=True))
    elif way == "steps":
        outputs = len(bycatch.Steps.from_yaml("p.yaml").collect(lines).outputs)
    else:
        tickets = bycatch.Composer.of(lines).map("parse", json.loads)
        outputs = len(tickets.map("rank", lambda each: "lnhu".index(each["priority"][0])).collect().outputs)
    print(time.perf_counter() - start, outputs)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
