#!/bin/bash
# A PostgreSQL cluster in ./data, for tests, benchmarks and the demo. The server ends with the caller, however that ends.
#   postgres.sh init PASSWORD [OPTION]...   makes the cluster, with more options for initdb
#   postgres.sh serve PORT [OPTION]...      serves it on loopback, with more options for postgres
#   postgres.sh programs                    prints the folder of the newest version's programs
set -euo pipefail

programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
launch=(setpriv --pdeathsig QUIT)
# The server refuses to run as root.
if ((EUID == 0)); then launch+=(--reuid postgres --regid postgres --clear-groups); fi

case $1 in
  init)
    echo "$2" >password
    if ((EUID == 0)); then chown postgres: . password; fi
    exec "${launch[@]}" "$programs/initdb" -D data -U postgres --pwfile password -A password -E UTF8 --no-locale --no-sync "${@:3}"
    ;;
  serve)
    if ((EUID == 0)); then chown postgres: .; fi
    exec "${launch[@]}" "$programs/postgres" -D data -p "$2" -h 127.0.0.1 -k '' "${@:3}"
    ;;
  programs) echo "$programs" ;;
  *) exit 2 ;;
esac
