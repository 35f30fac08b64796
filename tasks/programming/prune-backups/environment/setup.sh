#!/bin/bash
set -e
mkdir -p /app && cd /app && cp /environment/app/prune.sh .
git init -q -b main && echo __pycache__ >> .git/info/exclude && git add prune.sh
git -c user.name=setup -c user.email=setup@localhost commit -qm "Add prune.sh" && git tag base
