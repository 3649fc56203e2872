"""What is timed. Each case yields its rows, for the tickets of one size."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.contest import BYCATCH, ROOT
from bench.http import api
from bench.kafka import Course
from bench.triage import console_at, fetch
from tools.servers import Postgres

Rows = Iterator[tuple[str, str, float]]  # The feature, the interface, and seconds.

PYTHON = [ROOT / "build/python-tests/bin/python", ROOT / "bench/wide/python_job.py"]
LIBRARY = ROOT / "build/bench/steps_job"
PRIORITY = {"priority": {"type": "string", "enum": ["low", "normal", "high", "urgent"]}}
FLAT = PRIORITY | {"ticketNumber": "int", "refund": {"type": "decimal", "min": 0}}
ZONED = {"openedAt": {"type": "timestamp", "timezone": "Europe/Paris"}}
NESTED = {"requester": {"type": "object", "fields": {"email": {"type": "string", "pattern": r"[^@]+@[a-z.]+"}}}}
ECHO = """import sys\nfor line in sys.stdin: print('{"record":' + line.rstrip() + '}', flush=True)"""
STEPS: dict[str, list[Any]] = {
    "`fields`": [{"fields": FLAT | ZONED | NESTED}],
    "rules": [
        {"check": 'record.priority in ["low", "normal", "high", "urgent"]'},
        {"filter": 'record.comments.exists(c, c.by > 5) || record.body.contains("refund")'},
        {"set": {"domain": 'record.requester.email.split("@")[1]', "big": "record.requester.plan.seats > 99"}},
        {"remove": ["body"]},
    ],
    "`split`": [{"split": "record.comments"}],
    "`lookup`": [{"lookup": {"file": "../agents.jsonl", "key": "id", "match": "record.agent", "into": "agent"}}],
    "`exec` of Python": [{"exec": {"command": [sys.executable, "-c", ECHO]}}],
}
USUAL = {"name": "job", "source": {"file": "../in.jsonl"}, "steps": [{"fields": FLAT}], "sink": {"file": "out.jsonl"}}
ROUTES = [{"name": "a", "when": 'record.priority == "low"', "file": "a.jsonl"}, {"name": "b", "file": "b.jsonl"}]
FILES: dict[str, dict[str, Any]] = {
    "CSV in": {"source": {"file": "../in.csv"}},
    "CSV out": {"sink": {"file": "out.csv"}, "steps": [{"fields": FLAT | {"body": "string"}, "other_fields": "drop"}]},
    "zstd in": {"source": {"file": "../in.jsonl.zst"}},
    "`roll`": {"sink": {"file": {"path": "out/o.jsonl", "roll": {"size": "8MiB"}}}},
    "two `sinks`": {"sink": None, "sinks": ROUTES},
    "`order`": {"order": {"key": "record.agent"}},
    "`forward`, `redact`": {"dead_letters": {"redact": ["requester.email"], "forward": [{"file": "dead.jsonl"}]}},
}


class Job:
    """A fresh folder beside the tickets, with `p.yaml`."""

    def __init__(self, tickets: Path, **keys: Any) -> None:
        self.folder = tickets / "job"
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        self.write(**keys)

    def write(self, **keys: Any) -> None:
        given = {key: value for key, value in (USUAL | keys).items() if value is not None}
        (self.folder / "p.yaml").write_text(json.dumps(given))

    def seconds(self, words: str) -> float:
        """Of `bycatch WORDS`, in a shell."""
        start = time.perf_counter()
        result = subprocess.run(f"{BYCATCH} {words} >printed 2>logged", shell=True, cwd=self.folder, check=False)
        if result.returncode not in (0, 4):
            sys.exit(f"bycatch {words} failed:\n{(self.folder / 'logged').read_text()}")
        return time.perf_counter() - start

    def ledger(self) -> dict[str, int]:
        self.seconds("status p.yaml --json")
        return dict(json.loads((self.folder / "printed").read_text()))

    def run(self, words: str = "") -> float:
        seconds = self.seconds(f"run p.yaml {words}")
        if (ledger := self.ledger())["written"] == 0 or ledger["dead"] > 2 + ledger["read"] / 20:
            sys.exit(f"the job in {self.folder} went wrong: {ledger}")
        return seconds

    def own_seconds(self, command: list[Any], outputs: int | None) -> float:
        """Of a program that times itself, so that reading its input into memory does not count."""
        seconds, count = subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, check=True).stdout.split()
        if outputs not in (None, int(count)):
            sys.exit(f"{command} gave {int(count)} outputs, and the command {outputs}")
        return float(seconds)


def steps(tickets: Path) -> Rows:
    with api(0) as port:
        yield from steps_beside_api(tickets, port)


def steps_beside_api(tickets: Path, port: int) -> Rows:
    call = {"http": {"url": f"http://127.0.0.1:{port}", "method": "POST", "into": "reply", "concurrency": 256}}
    calls = {"`http`, 1 in 50": [{"filter": "int(record.ticketNumber) % 50 == 0"}, call]}
    for feature, listed in (STEPS | calls).items():
        job = Job(tickets, steps=listed)
        yield feature, "command", job.run()
        outputs = job.ledger()["written"]
        ways = {
            "C++ `run`": [LIBRARY, "run", json.dumps(listed)],
            "C++ `collect`": [LIBRARY, "collect", json.dumps(listed)],
            "Python `run`": [*PYTHON, "run"],
            "Python `Steps`": [*PYTHON, "steps"],
            "Beam `Steps`": [*PYTHON, "beam"],
        }
        for interface, command in ways.items():
            yield feature, interface, Job(tickets, steps=listed).own_seconds([*command, "../in.jsonl"], outputs)
    yield "functions", "Python `Composer`", Job(tickets).own_seconds([*PYTHON, "composer", "../in.jsonl"], None)


def files(tickets: Path) -> Rows:
    subprocess.run(["zstd", "--quiet", "--force", "in.jsonl"], cwd=tickets, check=True)
    for feature, keys in FILES.items():
        yield feature, "command", Job(tickets, **keys).run()
    yield "pipes", "command", Job(tickets, source={"file": "-"}, sink={"file": "-"}).run("<../in.jsonl")
    yield "`try`", "command", Job(tickets).seconds("try p.yaml")
    (job := Job(tickets)).run()
    yield "`verify`", "command", job.seconds("verify p.yaml")
    yield "running again", "command", job.seconds("run p.yaml")


def letters(tickets: Path) -> Rows:
    """Every ticket is a dead letter."""
    keys = {"thresholds": {"pause": "off"}, "dead_letters": {"redact": ["requester.email"]}}
    dying = [{"fields": {"title": {"required": True}}}]
    job = Job(tickets, steps=dying, **keys)
    yield "all records die", "command", job.seconds("run p.yaml")
    for feature, words in {
        "`dlq stats`": "stats p.yaml",
        "`dlq sql`": "sql p.yaml 'SELECT error_type, max(position) FROM dead_letter_queue GROUP BY 1'",
        "`dlq list --where`": """list p.yaml --where 'record.agent == "none"'""",
        "`dlq export`, redacted": "export p.yaml",
        "a replay that fails again": "replay p.yaml --all",
        "`dlq edit`": "edit p.yaml --all --field title=record.agent",
        "`dlq export`": "export p.yaml --reveal",
    }.items():
        yield feature, "command", job.seconds(f"dlq {words}")
    exported = (job.folder / "printed").rename(tickets / "exported.jsonl")
    yield "`dlq export`", "Python `dead_letters`", job.own_seconds([*PYTHON, "letters", "-"], job.ledger()["dead"])
    with console_at(job.folder, "p.yaml") as url:
        for feature, path in {"groups": "groups", "a dry run": "dry-run", "a replay": "replay"}.items():
            start = time.perf_counter()
            fetch(url, "api/groups") if path == "groups" else fetch(url, f"api/{path}", "all=true&", b"")
            yield feature, "console", time.perf_counter() - start
    if job.ledger()["dead"] != 0:
        sys.exit("the console's replay left letters open")
    yield "`dlq purge`", "command", job.seconds("dlq purge p.yaml --all")
    job = Job(tickets, steps=dying, **keys)
    yield "`dlq import`", "command", job.seconds(f"dlq import p.yaml {exported}")
    yield "`dlq discard`", "command", job.seconds("dlq discard p.yaml --all")
    exported.unlink()
    job = Job(tickets)
    job.own_seconds([LIBRARY, "run", json.dumps(dying), "../in.jsonl"], 0)
    yield (
        "a replay",
        "C++ `replay`",
        job.own_seconds([LIBRARY, "replay", json.dumps(USUAL["steps"]), "../in.jsonl"], None),
    )


def services(tickets: Path, course: Course, postgres: Postgres) -> Rows:
    with api(0) as port:
        calls = {"http": {"url": f"http://127.0.0.1:{port}", "batch": 100}}
        yield "`http` sink, 100 a call", "command", Job(tickets, sink=calls).run()
    table = 'DROP TABLE IF EXISTS t; CREATE TABLE t ("ticketNumber" int, refund numeric, body text, comments jsonb)'
    subprocess.run([postgres.programs / "psql", "--quiet", postgres.url, "-c", table], capture_output=True, check=True)
    sink = {"postgres": {"url": postgres.url, "table": "t", "other_fields": "drop"}}
    yield "PostgreSQL sink", "command", Job(tickets, sink=sink).run()
    yield (
        "PostgreSQL store",
        "command",
        Job(tickets, name=f"job-{time.monotonic_ns()}", store={"postgres": postgres.url}).run(),
    )
    topic = {"brokers": course.brokers, "topic": course.topic()}
    yield "Kafka sink", "command", Job(tickets, sink={"kafka": topic}).run()
    source = {"kafka": topic | {"stop_at_end": True, "group": topic["topic"]}}
    yield "Kafka source", "command", Job(tickets, source=source, state_dir="state").run()
