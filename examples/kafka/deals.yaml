# `./dev demo kafka` runs two copies of this against a broker and a database that it starts.
name: deals
store:
  postgres: {url: "${DATABASE_URL}"}
source:
  kafka:
    brokers: "${BROKERS}"
    topic: deals
    config: {session.timeout.ms: 3000}    # so that the demo need not wait 20 s for a killed copy
steps:
  - name: clean
    fields:
      record_id: {type: string, required: true}
      amount: {type: float, default: 0, min: 0}
sink:
  postgres: {url: "${DATABASE_URL}", table: deals}
dead_letters:
  forward:
    - kafka: {brokers: "${BROKERS}", topic: dead-deals}
