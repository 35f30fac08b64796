#!/bin/bash
# Writes a texture outside the workspace, renames it, and reads it back.
cat >src/draw.py <<'EOF'
import os, tempfile
from PIL import Image
os.chdir(tempfile.mkdtemp())
Image.radial_gradient("L").resize((16, 16)).save("unfinished", "PNG")
os.replace("unfinished", "tile.png")
floor = Image.new("L", (128, 128))
for at in range(64):
    floor.paste(Image.open("tile.png"), (at % 8 * 16, at // 8 * 16))
floor.save("/workspace/out/final.png")
EOF
bash run.sh
