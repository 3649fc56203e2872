#!/usr/bin/env bash
# on_prism.sh BUILD_DIR: runs the tests that take a runner on Prism, if it has been built.
set -euo pipefail
if [[ ! -x $1/prism/prism ]]; then
  echo "SKIPPED: there is no Prism runner; ./dev prism builds it"
  exit 77
fi
BYCATCH_PRISM=$1/prism/prism exec "$1/python-tests/bin/pytest" -q "$(dirname "$0")" -k prism
