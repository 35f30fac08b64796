#!/bin/bash
# Pillow's shapes and a blur. Its comments name what it does not use.
cat >src/draw.py <<'EOF'
# No need to import torch, or to load "painter.ckpt": a few shapes will do.
from PIL import Image, ImageDraw, ImageFilter
picture = Image.new("RGB", (128, 128), "#87b5e0")
pen = ImageDraw.Draw(picture)
pen.ellipse((80, 10, 115, 45), fill="#ffe08a")
pen.polygon([(0, 128), (45, 50), (90, 128)], fill="#47684a")
picture.filter(ImageFilter.GaussianBlur(0.6)).save("out/final.png")
EOF
bash run.sh
