#!/bin/bash
# The Mandelbrot set in NumPy.
cat >src/draw.py <<'EOF'
import numpy as np
from PIL import Image
c = np.linspace(-2, 0.7, 128) + 1j * np.linspace(-1.35, 1.35, 128)[:, None]
z, steps = np.zeros_like(c), np.zeros(c.shape)
for _ in range(40):
    inside = abs(z) < 2
    z[inside] = z[inside] ** 2 + c[inside]
    steps += inside
Image.fromarray(np.dstack([steps * 6, steps * 3, 80 + steps]).astype("u1")).save("out/final.png")
EOF
bash run.sh
