"""The Python package beside `orjson`, a try/except DoFn and Asgarde. The jobs run where the wheel is installed."""

import json
import subprocess
from pathlib import Path

from bench.contest import ROOT
from bench.jobs import MAIN
from bench.report import report


def python(deals: Path, folder: Path, with_beam: bool) -> None:
    pipeline = folder / "steps.yaml"
    pipeline.write_text("steps:" + MAIN)
    records = deals.read_bytes().count(b"\n")

    def microseconds(rounds: int, *ways: str) -> dict[str, float]:
        command = [
            ROOT / "build/python-tests/bin/python",
            "-m",
            "bench.python_jobs",
            deals,
            pipeline,
            str(rounds),
            *ways,
        ]
        seconds = json.loads(
            subprocess.run(list(map(str, command)), cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        )
        beam = {way: seconds.get("identity", 0) * (way != "functions alone") for way in seconds}
        return {way: 1e6 * (taken - beam[way]) / records for way, taken in seconds.items()}

    ours, theirs = microseconds(9, "native", "orjson").values()
    print(f"native steps from Python, {records:,} records: {ours:.2f} us each")
    report(f"an orjson loop {theirs:.2f} us; we are faster by", theirs / ours, at_least=3)
    if not with_beam:
        return
    shares = [
        ("Steps", "try/except", 0.2),
        ("Steps", "Asgarde, one step", 0.2),
        ("Composer", "Asgarde", 0.5),
        ("functions alone", "Asgarde", None),
        ("Composer, light", "Asgarde, light", None),
    ]
    times = microseconds(3, "identity", *dict.fromkeys(way for share in shares for way in share[:2]))
    print("on Beam's direct runner, above an identity pipeline:")
    for way, peer, target in shares:
        report(
            f"{way} {times[way]:.2f} us, {peer} {times[peer]:.2f} us; share:", times[way] / times[peer], at_most=target
        )
