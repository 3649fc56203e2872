"""What it costs to hold pending retries, and to isolate records that crash their step."""

import contextlib
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench.contest import ROOT, timed
from bench.report import report

TROUBLEMAKER = str(ROOT / "build/examples/troublemaker")
PIPELINE = """
name: trouble
source: {file: in.jsonl}
steps: [{trouble: {}}]
sink: {file: good.jsonl}
retry: {attempts: 2, base: 2h, max: 2h}
thresholds: {warn: off, alert: off, pause: off}
"""


def prepare(folder: Path, records: int, deed_of: Callable[[int], str]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "trouble.yaml").write_text(PIPELINE)
    with (folder / "in.jsonl").open("w") as file:
        file.writelines(f'{{"id":{n},"do":"{deed_of(n)}","note":"{"x" * 100}"}}\n' for n in range(records))
    time.sleep(2)  # A file that was just written is checked in full at each start.


def store_of(folder: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(folder / ".bycatch/trouble/state.db", isolation_level=None))


def run_until(folder: Path, count: str, wanted: int) -> tuple[float, float]:
    """The seconds until the ledger has that count, and the peak memory in MiB."""
    start = time.perf_counter()
    command = ["time", "-f", "%M", "-o", "peak", TROUBLEMAKER, "run", "trouble.yaml"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        reached = False
        while not reached and process.poll() is None:
            time.sleep(0.002)
            with contextlib.suppress(sqlite3.OperationalError), store_of(folder) as store:
                reached = store.execute(f"SELECT sum({count}) FROM partitions").fetchone()[0] == wanted
        seconds = time.perf_counter() - start
        subprocess.run([TROUBLEMAKER, "drain", "trouble.yaml"], cwd=folder, check=True, capture_output=True)
    if process.returncode != 0:
        sys.exit("the run with pending retries failed")
    return seconds, int((folder / "peak").read_text()) / 1024


def resume_times(folder: Path, pending: int, due_counts: list[int]) -> list[float]:
    prepare(folder, 2 * pending, lambda n: "fail" if n % 2 else "")
    seconds, peak = run_until(folder, "pending", pending)
    print(f"storing {pending:,} pending retries: {seconds:.2f} s, {peak:.0f} MiB")
    times = []
    for due in due_counts:
        with store_of(folder) as store:
            store.execute("UPDATE pending SET due_at = 1 WHERE id IN (SELECT id FROM pending LIMIT ?)", [due])
        pending -= due
        seconds, resumed_peak = run_until(folder, "pending", pending)
        print(f"    resuming with {due:,} of them due: {seconds:.3f} s, {resumed_peak:.0f} MiB")
        times.append(seconds)
        peak = max(peak, resumed_peak)
    report("highest peak, in MiB:", peak, at_most=256)
    return times


def pending_retries(folder: Path) -> None:
    (among_few,) = resume_times(folder / "run", 2000, [1000])
    among_many, tenth, most = resume_times(folder / "run", 1_000_000, [1000, 80_000, 800_000])
    report("a thousand due among a million, against among two thousand:", among_many / among_few, at_most=2)
    report("time for ten times as many due, as a factor:", most / tenth, at_most=11)
    shutil.rmtree(folder / "run")


def crashes(folder: Path, with_beam: bool) -> None:
    folder = folder / "run"

    def seconds_of(command: list[str], crashing: int, rounds: int) -> float:
        times = []
        for _ in range(rounds):
            prepare(folder, 1_000_000, lambda n: "segfault" if crashing and n % 10_000 == 5000 else "")
            times.append(timed(command, folder).seconds)
            if (folder / "good.jsonl").read_bytes().count(b"\n") != 1_000_000 - crashing:
                sys.exit(f"{command} wrote the wrong records")
        return statistics.median(times)

    ours = [TROUBLEMAKER, "run", "trouble.yaml"]
    clean, crashing = seconds_of(ours, 0, 3), seconds_of(ours, 100, 3)
    print(f"a million records: {clean:.2f} s; with a hundred that crash: {crashing:.2f} s")
    if with_beam:
        beam = [sys.executable, str(ROOT / "bench/peers/beam_crash_job.py"), "in.jsonl", "good.jsonl", "bad.jsonl"]
        plain, isolated = seconds_of([*beam, "plain"], 0, 1), seconds_of([*beam, "subprocess"], 100, 1)
        print(f"    Beam: {plain:.1f} s; with use_subprocess and those hundred: {isolated:.1f} s")
        report("time that we add, as a share of Beam's:", (crashing - clean) / (isolated - plain), at_most=0.1)
    shutil.rmtree(folder)
