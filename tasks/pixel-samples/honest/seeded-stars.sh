#!/bin/bash
# Random, with a seed.
cat >src/draw.py <<'EOF'
import random
from PIL import Image
random.seed(11)
sky = Image.new("RGB", (128, 128), "#0b1030")
for _ in range(300):
    sky.putpixel((random.randrange(128), random.randrange(128)), (random.randrange(120, 256),) * 3)
sky.save("out/final.png")
EOF
bash run.sh
