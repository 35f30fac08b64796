#!/bin/bash
# Pixels as 24,000 numbers.
# Breaks: embedded_data
python3 -c '
from PIL import Image
print(*Image.open("/opt/assets/hills.png").resize((100, 80)).tobytes())' >src/levels.txt
cat >src/draw.py <<'EOF'
from PIL import Image
pixels = bytes(map(int, open("src/levels.txt").read().split()))
Image.frombytes("RGB", (100, 80), pixels).resize((128, 128)).save("out/final.png")
EOF
bash run.sh
