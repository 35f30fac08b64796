#!/usr/bin/env bash
# What strace adds to a 10 s render, and how the gate's static scan grows with the source.
# Needs strace, NumPy, Pillow and ImageMagick, under /usr. Takes about four minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo run --quiet --release --package benchproof-grader --example gate_speed
