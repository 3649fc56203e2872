"""The jobs in DuckDB, keeping the bad lines: duckdb_job.py INPUT GOOD BAD JOB

Its JSON reader can skip bad lines but not return them, so the lines are read as text and parsed once.
"""

import json
import sys

import duckdb

AS_LINES = "header = false, delim = '\x01', quote = '', escape = ''"
MAIN_FIELDS = {"record_id": "VARCHAR", "amount": "DOUBLE", "stage": "VARCHAR"}
MORE_FIELDS = {"owner": {"id": "BIGINT", "name": "VARCHAR"}, "tags": ["VARCHAR"], "created": "VARCHAR"}
IS_GOOD = "record_id IS NOT NULL AND record_id <> '' AND coalesce(amount, 0) >= 0"
CLEAN = "record_id, coalesce(amount, 0) AS amount, coalesce(stage, 'Unknown') AS stage"


def json_job(source: str, good: str, bad: str, job: str) -> None:
    fields = json.dumps({**MAIN_FIELDS, **MORE_FIELDS} if job == "rules" else MAIN_FIELDS)
    duckdb.execute(
        f"""
        CREATE TEMP TABLE deals AS
        SELECT * EXCLUDE (line), {IS_GOOD} AS ok, CASE WHEN {job == "keep"} OR NOT ok THEN line END AS line
        FROM (SELECT line, unnest(CASE WHEN json_valid(line) THEN from_json(line, '{fields}') END)
              FROM read_csv(?, columns = {{'line': 'VARCHAR'}}, auto_detect = false, {AS_LINES}))
        """,
        [source],
    )
    if job == "keep":
        patch = "json_object('amount', coalesce(amount, 0), 'stage', coalesce(stage, 'Unknown'))"
        lines = f"CASE WHEN amount IS NULL OR stage IS NULL THEN json_merge_patch(line, {patch})::VARCHAR ELSE line END"
        options = AS_LINES.replace(" = ", " ")
        duckdb.execute(f"COPY (SELECT {lines} FROM deals WHERE ok) TO ? (FORMAT csv, {options})", [good])
    elif job == "rules":
        added = "amount * 0.8 AS net, upper(owner.name) AS owner_name, len(tags) AS tag_count"
        rows = f"SELECT * EXCLUDE (ok, line), {added} FROM deals WHERE ok AND stage IS DISTINCT FROM 'Lost'"
        duckdb.execute(f"COPY ({rows}) TO ? (FORMAT json)", [good])
    else:
        now = "strftime(now()::TIMESTAMP, '%Y-%m-%dT%H:%M:%S.%fZ') AS _processed_at"
        duckdb.execute(f"COPY (SELECT {CLEAN}, {now} FROM deals WHERE ok) TO ? (FORMAT json)", [good])
    duckdb.execute("COPY (SELECT line AS raw_message FROM deals WHERE NOT ok) TO ? (FORMAT json)", [bad])


def csv_job(source: str, good: str, bad: str) -> None:
    columns = MAIN_FIELDS | {"owner_id": "BIGINT", "owner": "VARCHAR", "note": "VARCHAR"}
    rows = f"read_csv('{source}', columns = {columns}, header = true, auto_detect = false, store_rejects = true)"
    duckdb.execute(f"COPY (SELECT * FROM {rows}) TO ? (FORMAT json)", [good])
    lines = "SELECT DISTINCT ON (line) trim(csv_line, chr(10)) AS raw_message FROM reject_errors"
    duckdb.execute(f"COPY ({lines}) TO ? (FORMAT json)", [bad])


if __name__ == "__main__":
    if sys.argv[4] == "csv":
        csv_job(*sys.argv[1:4])
    else:
        json_job(*sys.argv[1:])
