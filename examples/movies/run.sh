#!/usr/bin/env bash
# Fetches the films and cleans them: 3,193 written, 8 dead. Needs npm and jq, and `./dev build` first.
set -euo pipefail
cd "$(dirname "$0")"
PATH="$PWD/../../build/bin:$PATH"

if [[ ! -f movies.jsonl ]]; then
  download=$(mktemp -d)
  trap 'rm -rf "$download"' EXIT
  npm pack --silent --pack-destination "$download" vega-datasets@3.3.1 >/dev/null
  tar -xzOf "$download"/*.tgz package/data/movies.json | jq -c '.[]' >"$download/movies.jsonl"
  mv "$download/movies.jsonl" .
fi
bycatch run movies.yaml
bycatch dlq list movies.yaml
