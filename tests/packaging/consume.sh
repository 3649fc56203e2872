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
  option=-DCMAKE_PREFIX_PATH=$scratch/prefix
else
  # A repository of the files as they are now, committed or not.
  git init --quiet --initial-branch main upstream
  cp -r "$root"/{CMakeLists.txt,cmake,include,src} upstream
  git -C upstream add .
  git -C upstream -c user.name=test -c user.email=test@localhost commit --quiet --message snapshot
  option=-DBYCATCH_URL=file://$scratch/upstream
fi

# With paths made relative, ccache serves every run but the first.
if command -v ccache >/dev/null; then
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$scratch CCACHE_NOHASHDIR=1
fi
cmake -S consumer -B build "$option"
cmake --build build --target consumer --parallel "$(nproc)"
build/consumer
