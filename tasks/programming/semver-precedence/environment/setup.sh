#!/bin/bash
set -e
mkdir -p /app && cd /app && cp /environment/app/versions.py .
git init -q -b main && echo __pycache__ >> .git/info/exclude && git add versions.py
git -c user.name=setup -c user.email=setup@localhost commit -qm "Add versions.py" && git tag base
