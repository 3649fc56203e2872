"""Triage: a million open dead letters against a thousand, and their replay against their making."""

import functools
import json
import shutil
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.contest import BYCATCH, timed
from bench.report import report

MANY = 1_000_000
FEW = 1_000

PIPELINE = """
name: deals
source: {{file: {{path: ../deals.jsonl}}}}
sink: {{file: {{path: good.jsonl}}}}
thresholds: {{warn: off, alert: off, pause: off}}
steps:
  - fields:
      record_id: {{type: string, required: true}}
      amount: {{type: float, required: true, min: 0, aliases: [{alias}]}}
"""


def write_deals(path: Path, count: int) -> None:
    """All but the last thirty have a renamed field. Those form a group of their own, which a scan would find last."""
    with path.open("w") as file:
        for index in range(count):
            amount = '"amount":-1' if index >= count - 30 else f'"total":{index % 99_991 / 100}'
            file.write(
                f'{{"record_id":"D-{index:08}",{amount},"stage":"Qualified","owner":{{"id":{index % 10_000},'
                '"name":"renewal"},"created":"2024-01-31T08:00:00Z"}\n'
            )


def dlq(folder: Path, words: list[str]) -> str:
    command = [str(BYCATCH), "dlq", words[0], "deals.yaml", *words[1:]]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def make_letters(folder: Path) -> float:
    """Returns the seconds that it took."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "deals.yaml").write_text(PIPELINE.format(alias=""))
    # A run in which every record dies exits with 4.
    return timed(["sh", "-c", '"$0" run deals.yaml; test $? = 4', str(BYCATCH)], folder).seconds


def compare(title: str, few: Path, many: Path, ask: Callable[[Path], object]) -> None:
    """The folders take turns, so that a slow spell hits both alike."""
    times: dict[Path, list[float]] = {few: [], many: []}
    for _ in range(31):
        for folder, taken in times.items():
            start = time.perf_counter()
            ask(folder)
            taken.append(1000 * (time.perf_counter() - start))
    with_few, with_many = map(statistics.median, times.values())
    print(f"{title}: {with_few:.1f} ms with {FEW:,} letters, {with_many:.1f} ms with {MANY:,}")
    report("ratio:", with_many / with_few, at_most=2)


@contextmanager
def console_at(folder: Path, pipeline: str) -> Iterator[str]:
    with subprocess.Popen(
        [BYCATCH, "ui", pipeline], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as console:
        try:
            yield next(word for line in console.stdout or [] for word in line.split() if word.startswith("http://"))
        finally:
            console.terminate()


def fetch(url: str, path: str, query: str = "", body: bytes | None = None) -> None:
    address = url.replace("?", f"{path}?{query}")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, body) as reply:
        reply.read()


def first_view(folder: Path) -> None:
    """Starts the console, and fetches the page and what that asks for before any click."""
    with console_at(folder, "deals.yaml") as url:
        for path in ["", "api/overview", "api/status", "api/groups", "api/list"]:
            fetch(url, path)


def queries(few: Path, many: Path) -> None:
    large, small = (json.loads(line)["group"] for line in dlq(many, ["groups", "--json"]).splitlines())
    for title, words in {
        "groups": ["groups"],
        "the first page of list": ["list"],
        "the first page of the large group": ["list", "--group", large],
        "the first page of the last, small group": ["list", "--group", small],
    }.items():
        compare(title, few, many, functools.partial(dlq, words=words))
    compare("the console's start and first view", few, many, first_view)


def replays(folder: Path, rounds: int) -> None:
    making, replaying = [], []
    for _ in range(rounds):
        making.append(make_letters(folder))
        (folder / "deals.yaml").write_text(PIPELINE.format(alias="total"))
        replaying.append(timed([str(BYCATCH), "dlq", "replay", "deals.yaml", "--all"], folder))
        if len(dlq(folder, ["export"]).splitlines()) != 30:
            sys.exit("the replay did not fix the renamed field")
    made, replayed = statistics.median(making), statistics.median(run.seconds for run in replaying)
    peak_mib = max(run.peak_mib for run in replaying)
    print(f"{MANY:,} records: dead-lettered in {made:.2f} s, replayed in {replayed:.2f} s and {peak_mib:.0f} MiB")
    report("replay's speed over dead-lettering's:", made / replayed, at_least=0.5)


def triage(folder: Path, rounds: int = 3) -> None:
    few, many = folder / "few/run", folder / "many/run"
    for run, count in ((few, FEW), (many, MANY)):
        run.parent.mkdir(exist_ok=True)
        write_deals(run.parent / "deals.jsonl", count)
        make_letters(run)
    queries(few, many)
    replays(many, rounds)
    for run in (few, many):
        shutil.rmtree(run.parent)
