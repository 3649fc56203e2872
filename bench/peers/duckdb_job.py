"""The main job in DuckDB, keeping the bad lines: duckdb_job.py INPUT GOOD BAD keep|drop

Its JSON reader can skip bad lines but not return them, so the lines are read as text and parsed once.
"""

import sys

import duckdb

AS_LINES = "header = false, delim = '\x01', quote = '', escape = ''"


def main(source: str, good: str, bad: str, other_fields: str) -> None:
    keeps = other_fields == "keep"
    db = duckdb.connect()
    db.execute(
        f"""
        CREATE TEMP TABLE deals AS
        SELECT deal.*, deal.record_id IS NOT NULL AND deal.record_id <> '' AND coalesce(deal.amount, 0) >= 0 AS ok,
               CASE WHEN {keeps} OR NOT ok THEN line END AS line
        FROM (SELECT line, CASE WHEN json_valid(line)
                     THEN from_json(line, '{{"record_id": "VARCHAR", "amount": "DOUBLE", "stage": "VARCHAR"}}') END AS deal
              FROM read_csv(?, columns = {{'line': 'VARCHAR'}}, auto_detect = false, {AS_LINES}))
        """,
        [source],
    )
    if keeps:
        patch = "json_object('amount', coalesce(amount, 0), 'stage', coalesce(stage, 'Unknown'))"
        lines = f"CASE WHEN amount IS NULL OR stage IS NULL THEN json_merge_patch(line, {patch})::VARCHAR ELSE line END"
        db.execute(
            f"COPY (SELECT {lines} FROM deals WHERE ok) TO ? (FORMAT csv, {AS_LINES.replace(' = ', ' ')})", [good]
        )
    else:
        columns = "record_id, coalesce(amount, 0) AS amount, coalesce(stage, 'Unknown') AS stage"
        now = "strftime(now()::TIMESTAMP, '%Y-%m-%dT%H:%M:%S.%fZ') AS _processed_at"
        db.execute(f"COPY (SELECT {columns}, {now} FROM deals WHERE ok) TO ? (FORMAT json)", [good])
    db.execute("COPY (SELECT line AS raw_message FROM deals WHERE NOT ok) TO ? (FORMAT json)", [bad])


if __name__ == "__main__":
    main(*sys.argv[1:])
