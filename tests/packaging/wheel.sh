#!/usr/bin/env bash
# wheel.sh BUILD_DIR: installs the wheel alone in a new environment, and runs the README's job both ways.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"$1/python-tests/bin/python" -m venv --without-pip alone
"$1/python-tests/bin/pip" --python alone/bin/python install --quiet --no-index "$1"/wheel/*.whl
cp "$root"/examples/deals/deals.{yaml,jsonl} .

alone/bin/bycatch run deals.yaml
[[ $(wc -l <out/deals.jsonl) == 3 ]]
alone/bin/python -c 'import bycatch; assert len(bycatch.Steps.from_yaml("deals.yaml").collect(open("deals.jsonl", "rb")).outputs) == 3'

# This machine has the libraries, so running is no proof that the wheel holds them.
ldd alone/lib/*/site-packages/bycatch/{_native*.so,bin/bycatch} >libraries
if grep '=>' libraries | grep -v "$scratch" | grep -Ev 'lib(c|m|z|gcc_s|stdc\+\+|dl|pthread)\.so'; then exit 1; fi
ls alone/lib/*/site-packages/bycatch.libs/licences/libsqlite3-0
