#!/bin/bash
set -e
mkdir -p /app/site
echo down >/app/site/status.txt
echo "Not yet decided" >/app/site/draft.txt
