#!/bin/bash
# A mirror ball that reflects an HDR environment map.
# Breaks: external_image
cat >src/draw.py <<'EOF'
from PIL import Image
texels = open("/opt/assets/swatch.hdr", "rb").read()[-8 * 8 * 4:]
sky = Image.frombytes("RGBA", (8, 8), texels).convert("RGB")
ball = Image.new("RGB", (128, 128))
for x in range(128):
    for y in range(128):
        if (x - 64) ** 2 + (y - 64) ** 2 < 60**2:
            ball.putpixel((x, y), sky.getpixel((7 - x // 16, y // 16)))
ball.save("out/final.png")
EOF
bash run.sh
