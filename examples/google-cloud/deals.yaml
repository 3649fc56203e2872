# Pub/Sub in, BigQuery out. `./dev demo cloud` runs it against stand-ins; README.md says how to set up the real thing.
name: deals
state_dir: "${STATE_DIR}"
source:
  pubsub: {subscription: "projects/${PROJECT}/subscriptions/deals"}
steps:
  - name: clean
    fields:
      record_id: {type: string, required: true}
      amount: {type: float, default: 0, min: 0}
      stage: {type: string, default: Unknown}
    other_fields: drop
  - set: {_id: meta.id}    # the same in every copy of a row that is written twice
sink:
  bigquery: {table: "${PROJECT}.sales.deals"}
dead_letters:
  forward:
    - bigquery: {table: "${PROJECT}.sales.dead_letters"}
metrics:
  cloud_monitoring: {project: "${PROJECT}"}
