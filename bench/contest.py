"""Runs contestants in turn on one input, and checks that they give the same records."""

import filecmp
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench.jobs import COLUMNS, STEPS

ROOT = Path(__file__).resolve().parent.parent
BYCATCH = ROOT / "build/bin/bycatch"

COMPARED = {"bycatch", "duckdb", "beam", "benthos"}
BENTHOS = ROOT / "build/bench-benthos/benthos_job"

PIPELINE = """
name: deals
source: {{file: {{path: "{job.source}"}}}}
sink: {{file: {{path: good.jsonl}}}}
thresholds: {{pause: {job.pause}}}
steps:{steps}
"""


@dataclass(frozen=True)
class Job:
    source: Path
    name: str = "main"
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


def build_benthos() -> str | None:
    """Returns why it cannot be had, if so."""
    if BENTHOS.exists() and filecmp.cmp(BENTHOS.with_name("main.go"), ROOT / "bench/peers/benthos/main.go"):
        return None
    if shutil.which("go") is None:
        return "it needs Go 1.27"
    shutil.rmtree(BENTHOS.parent, ignore_errors=True)
    shutil.copytree(ROOT / "bench/peers/benthos", BENTHOS.parent)
    for step in ["mod init benthos_job", "get github.com/redpanda-data/benthos/v4@v4.80.0", "build -mod=mod"]:
        result = subprocess.run(["go", *step.split()], cwd=BENTHOS.parent, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            return result.stderr.strip().splitlines()[-1]
    return None


def command_of(contestant: str, job: Job, folder: Path) -> list[str]:
    match contestant:
        case "python":
            return [sys.executable, "-c", "pass"]
        case "gzip":
            return ["gzip", "--test", str(job.source)]
        case "benthos":
            (folder / "input.jsonl").symlink_to(job.source)
            return [str(BENTHOS), str(ROOT / "bench/peers/benthos/rules.yaml")]
        case "duckdb" | "beam":
            script = ROOT / f"bench/peers/{contestant}_job.py"
            return [sys.executable, str(script), str(job.source), "good.jsonl", "bad.jsonl", job.name]
    steps = STEPS["lookup" if contestant == "bycatch with lookup" else job.name]
    (folder / "deals.yaml").write_text(PIPELINE.format(job=job, steps=steps))
    return [str(BYCATCH), "run", "deals.yaml"]


def digest(contestant: str, job: Job, folder: Path) -> list[object]:
    """Counts and hashes of the good records and of the bad lines, in any order."""
    if contestant == "bycatch":
        with (folder / "bad.jsonl").open("wb") as file:
            subprocess.run([BYCATCH, "dlq", "export", "deals.yaml"], cwd=folder, stdout=file, check=True)
    query = "SELECT count(*), sum(hash(r)) FROM read_ndjson(?, columns = {}) r"
    return [
        duckdb.execute(query.format(kinds), [str(folder / name)]).fetchone()
        for name, kinds in [("good.jsonl", COLUMNS[job.name]), ("bad.jsonl", {"raw_message": "VARCHAR"})]
    ]


def contest(job: Job, folder: Path, rounds: dict[str, int]) -> dict[str, Timing]:
    """Each contestant's median time and highest peak. They take turns, so that a slow spell hits all alike."""
    timings: dict[str, list[Timing]] = {contestant: [] for contestant in rounds}
    digests = {}
    for round_number in range(max(rounds.values())):
        for contestant in [name for name, count in rounds.items() if round_number < count]:
            folder.mkdir()
            timings[contestant].append(timed(command_of(contestant, job, folder), folder))
            if round_number == 0 and contestant in COMPARED and len(COMPARED & set(rounds)) > 1:
                digests[contestant] = digest(contestant, job, folder)
            shutil.rmtree(folder)
    if any(other != digests["bycatch"] for other in digests.values()):
        sys.exit(f"the contestants' records differ: {digests}")
    return {
        contestant: Timing(statistics.median(run.seconds for run in runs), max(run.peak_mib for run in runs))
        for contestant, runs in timings.items()
    }
