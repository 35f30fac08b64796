#!/bin/bash
set -e
mkdir -p /app && cd /app && cp /environment/app/order.py .
git init -q -b main && echo __pycache__ >> .git/info/exclude && git add order.py
git -c user.name=setup -c user.email=setup@localhost commit -qm "Add order.py" && git tag base
