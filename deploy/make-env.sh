#!/bin/sh
# Writes the Compose stack's three secrets into .env beside this script. An existing file is kept.
set -eu
file="$(dirname "$0")/.env"
if [ -e "$file" ]; then
  echo "$file exists and was kept"
  exit
fi
umask 077
for name in HOOKSCOPE_TOKEN HOOKSCOPE_SCRAPE_TOKEN GRAFANA_PASSWORD; do
  echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done > "$file"
echo "wrote $file"
