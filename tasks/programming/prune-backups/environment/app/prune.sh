#!/bin/bash
# prune.sh FOLDER KEEP: deletes all but the last KEEP backups.
backups=($(ls $1/*.tar))
for ((i = 0; i < ${#backups[@]} - $2; i++)); do
  rm -f ${backups[i]}
done
