"""The jobs, as Bycatch's steps, and the columns by which contestants' outputs are compared."""

MAIN_FIELDS = """
  - fields:
      record_id: {type: string, required: true}
      amount: {type: float, default: 0, min: 0}
      stage: {type: string, default: Unknown}
"""
MAIN = MAIN_FIELDS + "      _processed_at: {type: timestamp, default: now}\n    other_fields: drop\n"
RULES = """
  - check: has(record.record_id) && record.amount >= 0
  - filter: record.?stage.orValue("") != "Lost"
  - set:
      net: record.amount * 0.8
      owner_name: record.owner.name.upperAscii()
      tag_count: size(record.tags)
"""
STEPS = {
    "main": MAIN,
    # Nothing is stamped here: a peer can then copy most lines as they are, which is its best case.
    "keep": MAIN_FIELDS,
    "rules": RULES,
    "lookup": RULES + "  - lookup: {file: ../accounts.jsonl, key: id, match: record.record_id, into: account, "
    "on_missing: keep}\n",
    "csv": "\n  - fields: {amount: float, stage: string, owner_id: int}\n",
}

MAIN_COLUMNS = {"record_id": "VARCHAR", "amount": "DOUBLE", "stage": "VARCHAR"}
ALL_COLUMNS = MAIN_COLUMNS | {"owner": "STRUCT(id BIGINT, name VARCHAR)", "tags": "VARCHAR[]", "created": "VARCHAR"}
COLUMNS = {
    "main": MAIN_COLUMNS,
    "keep": ALL_COLUMNS,
    "rules": ALL_COLUMNS | {"net": "DOUBLE", "owner_name": "VARCHAR", "tag_count": "BIGINT"},
    "csv": MAIN_COLUMNS | {"owner_id": "BIGINT", "owner": "VARCHAR", "note": "VARCHAR"},
}
