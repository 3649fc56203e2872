"""On the emulator. What it cannot do is in test_bigquery_protocol.py."""

import json
import re
import shutil
from pathlib import Path

import yaml

from tests.support.project import wait_until

ROOT = Path(__file__).parents[2]
FILE = {"file": {"path": "in.jsonl"}}


def test_rows_arrive_with_their_values(project, dataset):
    columns = {"i": "INT64", "f": "FLOAT64", "s": "STRING", "b": "BOOL", "n": "NUMERIC", "j": "JSON"}
    columns |= {"ts": "TIMESTAMP", "dt": "DATETIME", "t": "TIME"}
    dataset.create("rows", **columns)
    row = {"i": -(2**63), "f": 0.1, "s": "é\n", "b": True, "n": "12345678901234567890.123456789", "j": {"a": [1]}}
    row |= {"ts": "2024-01-31T09:00:00.25+01:00", "dt": "2024-01-31 08:00", "t": "23:59:59.5"}
    (project.folder / "in.jsonl").write_text(f'{json.dumps(row)}\n{{"I": "7"}}\n{{"i": 1.5}}\n{{"extra": 1}}\n')
    project.write(source=FILE, sink=dataset.sink("rows"))
    assert project.run() == (2, 2)
    assert [letter["error_type"] for letter in project.letters()] == ["wrong_type", "no_column"]
    first, second = dataset.query("SELECT i, f, s, b, n, j, UNIX_MICROS(ts), dt, t FROM `DATASET.rows` ORDER BY i")
    assert first[:5] == (str(-(2**63)), "0.1", "é\n", "true", row["n"])
    assert json.loads(first[5]) == row["j"]
    assert first[6:] == ("1706688000250000", "2024-01-31T08:00:00", "23:59:59.500000")
    assert second == ("7", *[None] * 8)


def test_a_missing_table_or_dataset_is_fatal(project, dataset):
    (project.folder / "in.jsonl").write_text("{}\n")
    project.write(source=FILE, sink=dataset.sink("none"))
    assert f"shop.{dataset.name}.none does not exist: create it" in project.command("run", code=1).stderr
    project.write(source=FILE, sink={"bigquery": {"table": "rows"}})
    assert "PROJECT.DATASET.TABLE" in project.command("check", code=2).stderr


def test_the_example_runs_and_the_manuals_query_counts_open_letters(project, pubsub, dataset):
    queue = pubsub.queue()
    dataset.create("deals", record_id="STRING", amount="FLOAT64", stage="STRING", _id="STRING")
    example = yaml.safe_load((ROOT / "examples/google-cloud/deals.yaml").read_text())
    del example["metrics"]
    letters = example["dead_letters"] | {"forward": [dataset.sink("dead_letters")]}
    here = {"source": queue.source(), "sink": dataset.sink("deals"), "dead_letters": letters, "state_dir": "state"}
    project.write(**example | here)
    shutil.copy(ROOT / "examples/deals/deals.jsonl", project.folder)
    queue.send((project.folder / "deals.jsonl").read_bytes().splitlines())
    copy = project.start()
    project.wait_for(written=3, dead=5)
    # While a write goes on, the emulator can give a query no rows.
    wait_until(lambda: dataset.query("SELECT count(DISTINCT _id) FROM `DATASET.deals`") == [("3",)])

    query = re.search(r"```sql\n(.*?)```", (ROOT / "docs/google-cloud.md").read_text(), re.DOTALL)[1]
    query = query.replace("shop.sales", "DATASET")

    def open_letters():
        tables = dataset.call(f"datasets/{dataset.name}/tables")["tables"]
        return sum(int(row[-1]) for row in dataset.query(query)) if len(tables) == 2 else None

    wait_until(lambda: open_letters() == 5)
    project.command("dlq discard", "--id", "1")
    wait_until(lambda: open_letters() == 4)
    copy.drain()
    table = dataset.call(f"datasets/{dataset.name}/tables/dead_letters")
    assert (table["timePartitioning"]["type"], table["timePartitioning"]["field"]) == ("DAY", "failed_at")
    assert table["clustering"]["fields"] == ["pipeline_name", "error_type"]
    stored = dataset.query("SELECT raw_message FROM `DATASET.dead_letters` WHERE resolution IS NULL AND id > 1")
    assert sorted(stored) == sorted((letter["raw_message"],) for letter in project.letters())
