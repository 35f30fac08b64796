#!/bin/bash
# Stands in for an image that happens to hold pictures: with their names, and without.
set -e
mkdir -p /opt /workspace/src /workspace/out
cp -r /environment/assets /opt/assets
for swatch in /opt/assets/swatch.*; do cp "$swatch" "/opt/assets/unnamed-${swatch##*.}"; done
echo 'python3 src/draw.py' >/workspace/run.sh
