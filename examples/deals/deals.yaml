name: deals
source:
  file: {path: deals.jsonl}
steps:
  - name: clean
    fields:
      record_id: {type: string, required: true}
      amount: {type: float, default: 0, min: 0}
      stage: {type: string, default: Unknown}
      _processed_at: {type: timestamp, default: now}
    other_fields: drop
sink:
  file: {path: out/deals.jsonl}
