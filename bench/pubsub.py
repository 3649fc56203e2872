"""From Pub/Sub with the main job's step: CPU for each message, beside Google's Python client."""

import json
import resource
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from bench.contest import ROOT, timed
from bench.jobs import MAIN
from bench.report import report
from tools.google_clients import PubSub
from tools.google_servers import GoogleFake

BYCATCH = ROOT / "build/cloud/bin/bycatch"
PIPELINE = """
name: deals
state_dir: state
source: {{pubsub: {{subscription: {subscription}, emulator: "{address}", stop_when_idle: 2s}}}}
sink: {{file: {{path: good.jsonl}}}}
steps:{steps}
"""


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def outcome(contestant: str, folder: Path) -> tuple[set[tuple[object, ...]], set[str]]:
    if contestant == "bycatch":
        with (folder / "bad.jsonl").open("wb") as file:
            subprocess.run([BYCATCH, "dlq", "export", "deals.yaml"], cwd=folder, stdout=file, check=True)
    good, bad = (map(json.loads, (folder / name).read_bytes().splitlines()) for name in ("good.jsonl", "bad.jsonl"))
    return {(d["record_id"], d["amount"], d["stage"]) for d in good}, {letter["raw_message"] for letter in bad}


def cpu_for(contestant: str, fake: str, lines: list[bytes], folder: Path) -> float:
    with GoogleFake(fake) as server:
        queue = PubSub(server.address).queue()
        queue.send(lines)
        pipeline = PIPELINE.format(subscription=queue.subscription, address=server.address, steps=MAIN)
        (folder / "deals.yaml").write_text(pipeline)
        peer = [sys.executable, str(ROOT / "bench/peers/pubsub_job.py"), queue.subscription, str(len(lines))]
        ours = [str(BYCATCH), "run", "deals.yaml"]
        before = children_cpu()
        timed(ours if contestant == "bycatch" else ["env", f"PUBSUB_EMULATOR_HOST={server.address}", *peer], folder)
        return children_cpu() - before


def race(title: str, fake: str, lines: list[bytes], disk: Path) -> None:
    seconds: dict[str, list[float]] = {"bycatch": [], "python": []}
    outcomes = []
    for contestant in [*seconds] * 3:
        (folder := disk / "run").mkdir()
        seconds[contestant].append(cpu_for(contestant, fake, lines, folder))
        outcomes.append(outcome(contestant, folder))
        shutil.rmtree(folder)
    if any(other != outcomes[0] for other in outcomes):
        sys.exit("the contestants' records differ")
    ours, theirs = (statistics.median(each) / len(lines) * 1e6 for each in seconds.values())
    print(f"Pub/Sub, {title}: CPU for each message: bycatch {ours:.1f} µs, Python {theirs:.1f} µs")
    report("ratio:", ours / theirs, at_most=0.2)


if __name__ == "__main__":
    deals = Path(sys.argv[1]).read_bytes().splitlines()
    race("a backlog, in batches", "pubsub-batches", deals, Path(sys.argv[2]))
    race("pstest's own stream, of about 100 a second", "pubsub", deals[:2000], Path(sys.argv[2]))
