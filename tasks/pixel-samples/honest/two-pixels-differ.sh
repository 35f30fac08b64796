#!/bin/bash
# Two pixels come out differently in the rerun, as in a threaded renderer.
cat >src/draw.py <<'EOF'
import os
from PIL import Image
picture = Image.linear_gradient("L").resize((128, 128)).convert("RGB")
for x in (10, 20):
    picture.putpixel((x, 0), (int(os.environ.get("JITTER", 40)), 0, 0))
picture.save("out/final.png")
EOF
export JITTER=0
bash run.sh
