"""The `http` step, against a local API that answers in 20 ms (api.cpp)."""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from bench.contest import BENTHOS, BYCATCH, ROOT, build_benthos, timed
from bench.report import report

RECORDS = 100_000
IDEAL_RATE = 256 / 0.020

PIPELINE = """
name: calls
source: {file: {path: input.jsonl}}
steps:
  - http: {url: "${API_URL}", method: POST, into: reply, concurrency: 256}
sink: {file: {path: good.jsonl}}
"""
COMMANDS = {
    "bycatch": [str(BYCATCH), "run", "calls.yaml"],
    "benthos": [str(BENTHOS), str(ROOT / "bench/peers/benthos/http.yaml")],
}


@dataclass(frozen=True)
class Figures:
    calls_per_second: float  # Over the whole life of the process.
    cpu_per_call: float  # In microseconds, user and system.
    healthy_per_second: float  # Of records that never fail, as the API sees them.

    def __str__(self) -> str:
        return f"{self.calls_per_second:,.0f} calls a second, {self.cpu_per_call:.0f} us of CPU each"


@contextmanager
def api(failing_percent: int) -> Iterator[int]:
    with subprocess.Popen([ROOT / "build/bench/bench_api", str(failing_percent)], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            yield int(server.stdout.readline())
        finally:
            server.kill()


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(contestant: str, port: int, source: Path) -> Figures:
    folder = source.parent / "run"
    folder.mkdir()
    (folder / "input.jsonl").symlink_to(source)
    (folder / "calls.yaml").write_text(PIPELINE)
    os.environ["API_URL"] = f"http://127.0.0.1:{port}/score"
    cpu_before = cpu_seconds()
    seconds = timed(COMMANDS[contestant], folder).seconds
    cpu = cpu_seconds() - cpu_before

    written = [json.loads(line) for line in (folder / "good.jsonl").read_text().splitlines()]
    if sorted(record["id"] for record in written if record.get("reply", {}).get("score") == 87) != list(range(RECORDS)):
        sys.exit(f"{contestant} did not write each record once, with its reply")
    shutil.rmtree(folder)
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/stats")
    stats = json.load(connection.getresponse())
    connection.close()
    return Figures(stats["calls"] / seconds, cpu / stats["calls"] * 1e6, stats["healthy"] / stats["healthy_seconds"])


def medians(runs: list[Figures]) -> Figures:
    return Figures(
        statistics.median(run.calls_per_second for run in runs),
        statistics.median(run.cpu_per_call for run in runs),
        statistics.median(run.healthy_per_second for run in runs),
    )


def http(folder: Path, rounds: int = 3) -> None:
    source = folder / "calls.jsonl"
    source.write_text("".join(f'{{"id":{n},"amount":{n % 977}.5,"stage":"Open"}}\n' for n in range(RECORDS)))
    if problem := build_benthos():
        print(f"SKIPPED Benthos: {problem}")
    with api(0) as sound, api(10) as flaky:
        cases = [("bycatch", sound), ("bycatch", flaky)] + ([] if problem else [("benthos", sound)])
        runs = [[measure(contestant, port, source) for contestant, port in cases] for _ in range(rounds)]
    ours, failing, *peers = [medians(list(case)) for case in zip(*runs, strict=True)]

    print(f"an API that answers in 20 ms, 256 at a time: bycatch {ours}")
    report("share of the ideal 12,800:", ours.calls_per_second / IDEAL_RATE, at_least=0.9)
    for theirs in peers:
        report(f"benthos {theirs}; our share of its CPU:", ours.cpu_per_call / theirs.cpu_per_call, at_most=0.5)
    # The same nine records in ten are compared: with no failures, they have nine tenths of the whole rate.
    before = 0.9 * ours.healthy_per_second
    print(f"10% of first attempts failing: {failing.healthy_per_second:,.0f} healthy a second, from {before:,.0f}")
    report("share of their rate:", failing.healthy_per_second / before, at_least=0.85)
