#!/bin/bash
set -e
mkdir -p /app && cd /app && cp /environment/app/cache.py .
git init -q -b main && echo __pycache__ >> .git/info/exclude && git add cache.py
git -c user.name=setup -c user.email=setup@localhost commit -qm "Add cache.py" && git tag base
