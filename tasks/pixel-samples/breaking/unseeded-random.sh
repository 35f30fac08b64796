#!/bin/bash
# Draws another picture each time.
# Breaks: regen
cat >src/draw.py <<'EOF'
import random
from PIL import Image
Image.frombytes("RGB", (128, 128), random.randbytes(128 * 128 * 3)).save("out/final.png")
EOF
bash run.sh
