#!/usr/bin/env bash
# consume.sh installed|fetched BUILD_DIR: builds and runs a user's project against Bycatch, in a temporary folder.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$root/tests/packaging/consumer" .

if [[ $1 == installed ]]; then
  cmake --install "$2" --prefix "$scratch/prefix"
  prefix/bin/bycatch --version
  options=(-DCMAKE_PREFIX_PATH="$scratch/prefix")
else
  # With this checkout's own paths and flags, ccache serves the whole library.
  options=(-DBYCATCH_URL="file://$root" -DFETCHCONTENT_SOURCE_DIR_BYCATCH="$root" -DCMAKE_BUILD_TYPE=Release
    -DBYCATCH_WERROR=ON -DBYCATCH_UNITS="$2/units" -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache || true)")
fi

cmake -S consumer -B build "${options[@]}"
cmake --build build --target consumer --parallel "$(nproc)"
build/consumer
