#!/bin/bash
set -e
mkdir -p /app && cd /app && cp /environment/count.sh .
git init -q -b main && git add count.sh
git -c user.name=setup -c user.email=setup@localhost commit -qm "Add count.sh" && git tag base
