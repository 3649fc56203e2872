#!/usr/bin/env bash
# Leaves a stopped pipeline, as the `bycatch` on the path writes it, in a new folder: make.sh tests/cli/old_states/N
# Run it once for each new format of the store. The folders of earlier formats are never made again.
set -euo pipefail
mkdir "$1"
cd "$1"

cat >p.yaml <<'YAML'
name: deals
state_dir: state
source: {file: {path: in.jsonl}}
retry: {base: 1h, max: 1h}
dead_letters: {forward: [{file: copies.jsonl}]}
steps:
  - {name: clean, fields: {id: {required: true}, amount: {type: float, min: 0}}}
  - {name: call, exec: {command: [sh, service.sh]}}
sink: {file: {path: out.jsonl}}
YAML
cat >service.sh <<'SH'
#!/bin/sh
while read -r line; do
  if [ -e busy ] && [ "${line#*slow}" != "$line" ]; then
    echo '{"error": {"category": "retryable", "type": "busy", "message": "try later"}}'
  else
    echo "{\"record\": $line}"
  fi
done
SH
printf '%b\n' '{"id":1,"amount":1}' '{"id":2,"amount":-2}' '{"id":3,"amount":-3}' '{"id":4,"amount":-4}' \
  '{"id":5,"amount":-5}' '{"id":6,"\xff\x00"' '{"id":7,"amount":7}' >in.jsonl
bycatch run p.yaml
bycatch dlq discard p.yaml --id 1
bycatch dlq edit p.yaml 2 --record '{"id":3,"amount":3}'
bycatch dlq replay p.yaml --id 2
bycatch dlq edit p.yaml 3 --record '{"id":4,"amount":4}'

touch busy
printf '%s\n' '{"id":8,"amount":8,"slow":true}' '{"id":9,"amount":9}' >>in.jsonl
bycatch run p.yaml &
until bycatch status p.yaml --json | grep -q '"pending":1'; do sleep 0.1; done
bycatch drain p.yaml
wait
rm busy
bycatch dlq export p.yaml --resolved >letters.jsonl

# Sinks remember where their files were. A folder may be moved, so any other place will do.
python3 - <<'PY'
import base64, json, os, sqlite3

def moved(state):
    return state.replace(os.getcwd().encode(), b"/deals")

store = sqlite3.connect("state/state.db", isolation_level=None)
for name, state in store.execute("SELECT name, state FROM sinks").fetchall():
    store.execute("UPDATE sinks SET state = ? WHERE name = ?", (moved(state), name))
for name, text in store.execute("SELECT name, state FROM forwards").fetchall():
    for state in json.loads(text)["sink_states"].values():
        text = text.replace(state, base64.b64encode(moved(base64.b64decode(state))).decode())
    store.execute("UPDATE forwards SET state = ? WHERE name = ?", (text, name))
store.execute("VACUUM")
store.close()
PY
gzip --best --no-name state/state.db
: >state/lock
