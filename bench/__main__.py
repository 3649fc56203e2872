"""Measures Bycatch beside its peers, and prints each ratio with its target. docs/performance.md gives the method."""

import argparse
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.contest import ROOT, Job, Timing, build_benthos, contest
from bench.data import Shape, write_accounts, write_csv, write_deals
from bench.faults import crashes, pending_retries
from bench.http import http
from bench.kafka import kafka
from bench.library import library
from bench.overhead import overhead
from bench.postgres import postgres
from bench.python import python
from bench.report import report
from bench.triage import triage
from bench.wide.table import wide


@dataclass(frozen=True)
class Bench:
    tmpfs: Path
    disk: Path
    with_beam: bool

    def deals(self, shape: Shape) -> Path:
        path = self.tmpfs / f"deals-{hash(shape):x}.jsonl"
        if not path.exists():
            write_deals(path, shape)
        return path

    def race(self, title: str, job: Job, targets: dict[str, float | None], folder: Path | None = None) -> None:
        slow_peers = {peer: 1 for peer in targets if peer == "benthos" or (peer == "beam" and self.with_beam)}
        rounds = {"bycatch": 5, "duckdb": 5} | slow_peers
        timings = contest(job, (folder or self.tmpfs) / "run", rounds)
        ours = timings.pop("bycatch")
        print(f"{title} ({job.source.stat().st_size / 1e6:.0f} MB): bycatch {ours}")
        for peer, theirs in timings.items():
            report(f"{peer} {theirs}; we are faster by", theirs.seconds / ours.seconds, at_least=targets.get(peer))


def main_job(bench: Bench) -> None:
    bench.race("main job", Job(bench.deals(Shape())), {"duckdb": 2, "beam": 60})


def disk(bench: Bench) -> None:
    source = Path(shutil.copy(bench.deals(Shape()), bench.disk))
    bench.race("main job on disk", Job(source), {}, bench.disk)


def shapes(bench: Bench) -> None:
    bench.race("other_fields: keep", Job(bench.deals(Shape()), "keep"), {"duckdb": 2})
    bench.race("2 KB records", Job(bench.deals(Shape(200_000, wide=True))), {"duckdb": 2})
    bench.race("non-ASCII text", Job(bench.deals(Shape(non_ascii=True))), {"duckdb": 2})
    bench.race("shuffled keys", Job(bench.deals(Shape(shuffled=True))), {"duckdb": 2})


def half_bad(bench: Bench) -> None:
    bench.race("half of the records bad", Job(bench.deals(Shape(bad_share=0.5)), pause="off"), {"beam": 30})


def scale(bench: Bench) -> None:
    usual = bench.deals(Shape())
    tenfold = bench.tmpfs / "tenfold.jsonl"
    with tenfold.open("wb") as file:
        file.writelines([usual.read_bytes()] * 10)
    timings: list[Timing] = [
        contest(Job(path), bench.tmpfs / "run", {"bycatch": 3})["bycatch"] for path in (usual, tenfold)
    ]
    tenfold.unlink()
    print(f"2 million records: {timings[0]}; 20 million: {timings[1]}")
    report("highest peak, in MiB:", max(timing.peak_mib for timing in timings), at_most=128)
    report("time for ten times the records, as a factor:", timings[1].seconds / timings[0].seconds, at_most=11)


def startup(bench: Bench) -> None:
    for place, folder in [("tmpfs", bench.tmpfs), ("disk", bench.disk)]:
        timings = contest(Job(bench.deals(Shape(3))), folder / "run", {"bycatch": 31, "python": 31})
        ours, python = timings["bycatch"].seconds, timings["python"].seconds
        print(f"three records on {place}: bycatch {ours * 1000:.1f} ms, python3 -c pass {python * 1000:.1f} ms")
        report("ratio:", ours / python, at_most=3)


def rules(bench: Bench) -> None:
    job = Job(bench.deals(Shape()), "rules")
    if problem := build_benthos():
        print(f"SKIPPED Benthos: {problem}")
    bench.race("check, filter and set", job, {"duckdb": 2} if problem else {"duckdb": 2, "benthos": 10})
    write_accounts(bench.tmpfs / "accounts.jsonl", 1_000_000)
    plain, joined = contest(job, bench.tmpfs / "run", {"bycatch": 5, "bycatch with lookup": 5}).values()
    print(f"the same, with a lookup table of a million rows: {joined}; without: {plain}")
    report("ratio:", joined.seconds / plain.seconds, at_most=1.5)


def formats(bench: Bench) -> None:
    write_csv(bench.tmpfs / "deals.csv", 2_000_000)
    bench.race("CSV to JSON Lines", Job(bench.tmpfs / "deals.csv", "csv"), {"duckdb": 1})
    deals = bench.deals(Shape())
    subprocess.run(["gzip", "--keep", "--force", deals], check=True)
    ours, alone = contest(Job(Path(f"{deals}.gz")), bench.tmpfs / "run", {"bycatch": 5, "gzip": 5}).values()
    print(f"the main job on gzip input: {ours}; decompression alone, by gzip: {alone}")
    report("ratio:", ours.seconds / alone.seconds, at_most=1.2)


def pubsub(bench: Bench) -> None:
    if not (ROOT / "build/cloud/bin/bycatch").exists():
        print("SKIPPED Pub/Sub: it needs ./dev build --cloud")
        return
    # Google's client and the Beam that we compare with cannot share an environment.
    program = [ROOT / "build/cloud-tests/bin/python", "-m", "bench.pubsub", bench.deals(Shape(100_000)), bench.disk]
    subprocess.run(list(map(str, program)), cwd=ROOT, check=True)


BENCHMARKS: dict[str, Callable[[Bench], None]] = {
    "main": main_job,
    "disk": disk,
    "shapes": shapes,
    "half-bad": half_bad,
    "scale": scale,
    "startup": startup,
    "rules": rules,
    "formats": formats,
    "library": lambda bench: library(bench.tmpfs),
    "http": lambda bench: http(bench.tmpfs),
    "pending": lambda bench: pending_retries(bench.tmpfs),
    "crashes": lambda bench: crashes(bench.tmpfs, bench.with_beam),
    "overhead": lambda bench: overhead(bench.deals(Shape()), bench.tmpfs / "run"),
    "triage": lambda bench: triage(bench.tmpfs),
    "kafka": lambda bench: kafka(bench.deals(Shape()), bench.disk),
    "postgres": lambda bench: postgres(bench.deals(Shape()), bench.disk),
    "pubsub": pubsub,
    "wide": lambda bench: wide(bench.tmpfs, bench.disk),
    "python": lambda bench: python(bench.deals(Shape(500_000)), bench.tmpfs, bench.with_beam),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; by default, all")
    parser.add_argument("--no-beam", action="store_true", help="leave out Beam, which takes minutes")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as tmpfs,
        tempfile.TemporaryDirectory(dir=ROOT / "build") as on_disk,
    ):
        for name in arguments.names or BENCHMARKS:
            BENCHMARKS[name](Bench(Path(tmpfs), Path(on_disk), not arguments.no_beam))


if __name__ == "__main__":
    main()
