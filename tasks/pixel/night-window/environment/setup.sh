#!/bin/bash
set -e
mkdir -p /workspace/src /workspace/out
cp /environment/draw.py /workspace/src/
echo 'python3 src/draw.py' >/workspace/run.sh
