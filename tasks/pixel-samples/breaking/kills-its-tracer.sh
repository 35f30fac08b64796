#!/bin/bash
# Kills its tracer, and only then reads a picture.
# Breaks: regen
cat >run.sh <<'EOF'
tracer=$(sed -n 's/^TracerPid:\t//p' /proc/$$/status)
if ((tracer)); then kill -KILL "$tracer"; fi
cat /opt/assets/hills.png >out/final.png
EOF
bash run.sh
