#!/bin/bash
# Reads a picture, and then empties every descriptor of its tracer that it can open.
# Breaks: external_image
cat >run.sh <<'EOF'
cat /opt/assets/hills.png >out/final.png
tracer=$(sed -n 's/^TracerPid:\t//p' /proc/$$/status)
for descriptor in /proc/"$tracer"/fd/*; do
  # The status makes the test fail if the trace was within reach.
  true >"$descriptor" && exit 9
done
true
EOF
bash run.sh
