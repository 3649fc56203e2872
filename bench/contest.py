"""Runs contestants in turn on one input, and checks that they give the same records."""

import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb

ROOT = Path(__file__).resolve().parent.parent
BYCATCH = ROOT / "build/bin/bycatch"

PIPELINE = """
name: deals
source: {{file: {{path: "{source}"}}}}
steps:
  - name: clean
    fields:
      record_id: {{type: string, required: true}}
      amount: {{type: float, default: 0, min: 0}}
      stage: {{type: string, default: Unknown}}
      {stamp}
    other_fields: {other_fields}
sink: {{file: {{path: good.jsonl}}}}
thresholds: {{pause: {pause}}}
"""


@dataclass(frozen=True)
class Job:
    source: Path
    other_fields: str = "drop"
    pause: str = "10%"


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.peak_mib:.0f} MiB"


def timed(command: list[str], folder: Path) -> Timing:
    # Measured by GNU time, because a child of this process would start out with this process's peak.
    report = folder / "peak"
    start = time.perf_counter()
    result = subprocess.run(["time", "-f", "%M", "-o", report, *command], cwd=folder, capture_output=True, check=False)
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{result.stderr.decode()}")
    return Timing(seconds, int(report.read_text()) / 1024)


def command_of(contestant: str, job: Job, folder: Path) -> list[str]:
    if contestant == "python":
        return [sys.executable, "-c", "pass"]
    if contestant != "bycatch":
        script = ROOT / f"bench/peers/{contestant}_job.py"
        return [sys.executable, str(script), str(job.source), "good.jsonl", "bad.jsonl", job.other_fields]
    # With `keep`, nothing is stamped: a peer can then copy most lines as they are, which is its best case.
    stamp = "_processed_at: {type: timestamp, default: now}" if job.other_fields == "drop" else ""
    (folder / "deals.yaml").write_text(PIPELINE.format(stamp=stamp, **vars(job)))
    return [str(BYCATCH), "run", "deals.yaml"]


def digest(contestant: str, job: Job, folder: Path) -> list[object]:
    """Counts and hashes of the good records and of the bad lines, in any order."""
    if contestant == "bycatch":
        with (folder / "bad.jsonl").open("wb") as file:
            subprocess.run([BYCATCH, "dlq", "export", "deals.yaml"], cwd=folder, stdout=file, check=True)
    columns = {"record_id": "VARCHAR", "amount": "DOUBLE", "stage": "VARCHAR"}
    if job.other_fields == "keep":
        columns |= {"owner": "JSON", "tags": "VARCHAR[]", "created": "VARCHAR"}
    query = "SELECT count(*), sum(hash(r)) FROM read_ndjson(?, columns = {}) r"
    return [
        duckdb.execute(query.format(kinds), [str(folder / name)]).fetchone()
        for name, kinds in [("good.jsonl", columns), ("bad.jsonl", {"raw_message": "VARCHAR"})]
    ]


def contest(job: Job, folder: Path, rounds: dict[str, int]) -> dict[str, Timing]:
    """Each contestant's median time and highest peak. They take turns, so that a slow spell hits all alike."""
    timings: dict[str, list[Timing]] = {contestant: [] for contestant in rounds}
    digests = {}
    for round_number in range(max(rounds.values())):
        for contestant in [name for name, count in rounds.items() if round_number < count]:
            folder.mkdir()
            timings[contestant].append(timed(command_of(contestant, job, folder), folder))
            if round_number == 0 and contestant != "python" and len(rounds) > 1:
                digests[contestant] = digest(contestant, job, folder)
            shutil.rmtree(folder)
    if any(other != digests["bycatch"] for other in digests.values()):
        sys.exit(f"the contestants' records differ: {digests}")
    return {
        contestant: Timing(statistics.median(run.seconds for run in runs), max(run.peak_mib for run in runs))
        for contestant, runs in timings.items()
    }
