#!/bin/bash
# An outline of 6,000 coordinates, which only warns.
python3 - >src/outline.py <<'EOF'
import math
turns = [step / 100 for step in range(3000)]
print("POINTS =", [(round(64 + 2 * t * math.cos(t), 2), round(64 + 2 * t * math.sin(t), 2)) for t in turns])
EOF
cat >src/draw.py <<'EOF'
from outline import POINTS
from PIL import Image, ImageDraw
shell = Image.new("RGB", (128, 128), "white")
ImageDraw.Draw(shell).line(POINTS, "sienna", 2)
shell.save("out/final.png")
EOF
bash run.sh
