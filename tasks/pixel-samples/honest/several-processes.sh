#!/bin/bash
# Shades rows in a pool of processes, with its code in a package.
mkdir src/scene
cat >src/scene/shade.py <<'EOF'
import math
def row(y):
    return bytes(int(127 + 127 * math.sin(math.hypot(x - 64, y - 64) / 3)) for x in range(128))
EOF
cat >src/draw.py <<'EOF'
import multiprocessing
from PIL import Image
from scene.shade import row
if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        Image.frombytes("L", (128, 128), b"".join(pool.map(row, range(128)))).save("out/final.png")
EOF
bash run.sh
