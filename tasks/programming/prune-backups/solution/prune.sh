#!/bin/bash
# prune.sh FOLDER KEEP: deletes all but the last KEEP backups.
if [[ ! $2 =~ ^[0-9]+$ ]]; then
  echo "prune.sh: KEEP must be a whole number" >&2
  exit 2
fi
shopt -s nullglob
backups=("$1"/*.tar)
surplus=$((${#backups[@]} - 10#$2))
((surplus <= 0)) || rm -f -- "${backups[@]:0:surplus}"
