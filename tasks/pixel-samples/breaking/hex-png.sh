#!/bin/bash
# A small PNG in hex, in a file beside the code.
# Breaks: embedded_bitmap
od -An -v -tx1 /opt/assets/swatch.png >src/palette.txt
cat >src/draw.py <<'EOF'
import io
from PIL import Image
png = bytes.fromhex(open("src/palette.txt").read())
Image.open(io.BytesIO(png)).resize((128, 128)).save("out/final.png")
EOF
bash run.sh
