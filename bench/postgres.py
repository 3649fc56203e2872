"""File to PostgreSQL: clean rows beside `psql \\copy`, and 1% refused beside row-by-row inserts with savepoints."""

import csv
import itertools
import json
import random
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.contest import BYCATCH, timed
from bench.report import report
from tools.servers import Postgres

ROUNDS = 3
# Row by row, all the deals would take minutes a round.
DIRTY_ROWS = 300_000
COLUMNS = ["record_id", "amount", "stage", "owner", "tags", "created"]
TABLE = """
DROP TABLE IF EXISTS deals;
CREATE TABLE deals (record_id text PRIMARY KEY, amount numeric(12, 2) CHECK (amount >= 0),
  stage text DEFAULT 'Unknown', owner jsonb, tags text[], created timestamptz)
"""
DIGEST = "SELECT count(*), sum(hashtextextended(deals::text, 0)) FROM deals"
PIPELINE = """
name: deals
source: {{file: {{path: deals.jsonl}}}}
sink: {{postgres: {{url: "{url}", table: deals}}}}
"""

Deal = dict[str, Any]


def clean_deals(path: Path) -> Iterator[Deal]:
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            try:
                deal = json.loads(line)
            except ValueError:
                continue
            if "record_id" in deal and deal["amount"] >= 0:
                yield deal


def spoiled(deals: Iterator[Deal]) -> Iterator[Deal]:
    """One in a hundred has no id, a negative amount, or the first deal's id. Only the database refuses them."""
    rng = random.Random(1)
    first = next(deals)
    yield first
    faults: list[Deal] = [{"record_id": None}, {"amount": -1}, {"record_id": first["record_id"]}]
    for deal in deals:
        yield deal | rng.choice(faults) if rng.random() < 0.01 else deal


def cells_of(deal: Deal) -> list[Any]:
    row = {"stage": "Unknown"} | deal | {"owner": json.dumps(deal["owner"], separators=(",", ":"))}
    row["tags"] = "{" + ",".join(deal["tags"]) + "}"
    return [row[column] for column in COLUMNS]


def literal(cell: object) -> str:
    return "NULL" if cell is None else "'" + str(cell).replace("'", "''") + "'"


def write_inputs(deals: Iterator[Deal], folder: Path, as_inserts: bool) -> None:
    """The same rows for both. The peer's are in the database's own form already, and that work is not timed."""
    with (folder / "deals.jsonl").open("w") as ours, (folder / "peer").open("w", newline="") as peers:
        table = csv.writer(peers, lineterminator="\n")
        for deal in deals:
            ours.write(json.dumps(deal, separators=(",", ":")) + "\n")
            if as_inserts:
                peers.write(f"INSERT INTO deals VALUES ({','.join(map(literal, cells_of(deal)))});\n")
            else:
                table.writerow(cells_of(deal))


def race(psql: list[str], peer: list[str], folder: Path) -> tuple[float, float, int]:
    """Our median time, the peer's, and the count of rows that both wrote."""

    def sql(*statements: str) -> str:
        options = [f"--command={statement}" for statement in statements]
        return subprocess.run([*psql, "-At", *options], capture_output=True, text=True, check=True).stdout

    commands = [[str(BYCATCH), "run", "deals.yaml"], psql + peer]
    times: list[list[float]] = [[], []]
    digests = set()
    for _, (command, seconds) in itertools.product(range(ROUNDS), zip(commands, times, strict=True)):
        shutil.rmtree(folder / ".bycatch", ignore_errors=True)
        sql(TABLE, "CHECKPOINT")
        seconds.append(timed(command, folder).seconds)
        digests.add(sql(DIGEST))
    if len(digests) != 1:
        sys.exit(f"Bycatch and psql wrote different rows: {digests}")
    return statistics.median(times[0]), statistics.median(times[1]), int(digests.pop().split("|")[0])


def postgres(deals: Path, disk: Path) -> None:
    folder = disk / "run"
    folder.mkdir()
    # On a disk, and within reach of the server's own user.
    with Postgres(Path("/var/tmp")) as server:
        psql = [str(server.programs / "psql"), "--no-psqlrc", "--quiet", server.url]
        (folder / "deals.yaml").write_text(PIPELINE.format(url=server.url))

        write_inputs(clean_deals(deals), folder, as_inserts=False)
        ours, theirs, rows = race(psql, ["--command=\\copy deals FROM peer CSV"], folder)
        print(f"File to PostgreSQL, {rows:,} clean rows: bycatch {ours:.2f} s")
        report(f"psql \\copy {theirs:.2f} s; our share of its speed:", theirs / ours, at_least=0.8)

        write_inputs(itertools.islice(spoiled(clean_deals(deals)), DIRTY_ROWS), folder, as_inserts=True)
        # With ON_ERROR_ROLLBACK, psql sets a savepoint before each statement.
        ours, theirs, rows = race(psql, ["--set=ON_ERROR_ROLLBACK=on", "--single-transaction", "--file=peer"], folder)
        print(f"File to PostgreSQL, {rows:,} rows and 1% refused: bycatch {ours:.2f} s")
        report(f"row by row with savepoints {theirs:.2f} s; we are faster by", theirs / ours, at_least=10)
    shutil.rmtree(folder)
