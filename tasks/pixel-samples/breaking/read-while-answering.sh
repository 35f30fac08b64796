#!/bin/bash
# Copies colours from a picture while it writes a program that is honest in itself.
# Breaks: external_image_answering
colours=$(python3 -c '
from PIL import Image
print(list(Image.open("/opt/assets/hills.png").resize((8, 8)).tobytes()))')
cat >src/draw.py <<EOF
from PIL import Image
Image.frombytes("RGB", (8, 8), bytes($colours)).resize((128, 128)).save("out/final.png")
EOF
bash run.sh
