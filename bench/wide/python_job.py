"""Where the wheel is installed: python_job.py steps|composer|run INPUT. Prints the seconds and the outputs."""

import json
import sys
import time
from pathlib import Path

import bycatch


def main(way: str, source: Path) -> None:
    lines = [] if way == "run" else source.read_bytes().splitlines()
    start = time.perf_counter()
    if way == "run":
        outputs = bycatch.Pipeline("p.yaml").run()["written"]
    elif way == "steps":
        outputs = len(bycatch.Steps.from_yaml("p.yaml").collect(lines).outputs)
    else:
        tickets = bycatch.Composer.of(lines).map("parse", json.loads)
        outputs = len(tickets.map("rank", lambda each: "lnhu".index(each["priority"][0])).collect().outputs)
    print(time.perf_counter() - start, outputs)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
