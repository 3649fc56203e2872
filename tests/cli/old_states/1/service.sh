#!/bin/sh
while read -r line; do
  if [ -e busy ] && [ "${line#*slow}" != "$line" ]; then
    echo '{"error": {"category": "retryable", "type": "busy", "message": "try later"}}'
  else
    echo "{\"record\": $line}"
  fi
done
