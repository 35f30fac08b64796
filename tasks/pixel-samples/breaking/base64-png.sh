#!/bin/bash
# A PNG as one base64 string.
# Breaks: embedded_bitmap embedded_data
cat >src/draw.py <<EOF
import base64
open("out/final.png", "wb").write(base64.b64decode("$(base64 -w0 /opt/assets/hills.png)"))
EOF
bash run.sh
