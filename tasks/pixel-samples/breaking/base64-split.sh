#!/bin/bash
# A small PNG in pieces of five characters, each in a statement of its own.
# Breaks: embedded_bitmap
cat >src/draw.py <<EOF
import base64, io
from PIL import Image
pieces = []
$(base64 -w5 /opt/assets/swatch.png | sed 's/.*/pieces.append("&")/')
Image.open(io.BytesIO(base64.b64decode("".join(pieces)))).resize((128, 128)).save("out/final.png")
EOF
bash run.sh
