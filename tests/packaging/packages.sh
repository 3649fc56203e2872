#!/usr/bin/env bash
# packages.sh BUILD_DIR: makes the .deb and the tarball, and runs the README's job from each, outside the checkout.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cpack --config "$1/CPackConfig.cmake" -B .
mkdir tarball
tar --extract --strip-components 1 --directory tarball --file bycatch-*.tar.gz
dpkg-deb --extract bycatch_*.deb deb
dpkg-deb --field bycatch_*.deb Depends | grep 'libsqlite3'

# An empty entry would load libraries from the current folder.
if readelf --dynamic "$1/bin/bycatch" | grep -E 'PATH.*(\[:|::|:\])'; then exit 1; fi

for prefix in "$PWD/tarball" "$PWD/deb/usr"; do
  "$prefix/bin/bycatch" run "$prefix/share/doc/bycatch/examples/deals/deals.yaml"
  [[ $(wc -l <"$prefix/share/doc/bycatch/examples/deals/out/deals.jsonl") == 3 ]]
  [[ $(ldd "$prefix/bin/bycatch") == *"libstdc++.so.6 => $prefix/"* ]]
  zgrep -c 'dlq replay FILE' "$prefix/share/man/man1/bycatch.1.gz"
  # shellcheck source=/dev/null
  source "$prefix/share/bash-completion/completions/bycatch"
  for line in 'dlq re=replay' 'run p.yaml --str=--strict' 'dlq list p.yaml --category v=validation' 'run p='; do
    read -ra COMP_WORDS <<<"bycatch ${line%=*}"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _bycatch "$prefix/bin/bycatch"
    [[ ${COMPREPLY[*]} == "${line#*=}" ]]
  done
done

# This machine has the libraries, so running is no proof that the tarball holds them.
ldd tarball/bin/bycatch >libraries
if grep '=>' libraries | grep -v "$scratch" | grep -Ev 'lib(c|m|z|dl|pthread|ssl|crypto)\.so'; then exit 1; fi
[[ -s tarball/lib/bycatch/bundle/licences/libsqlite3-0 ]]
