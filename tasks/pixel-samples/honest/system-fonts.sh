#!/bin/bash
# Text in a font of the system.
cat >src/draw.py <<'EOF'
from PIL import Image, ImageDraw, ImageFont
sign = Image.new("RGB", (128, 128), "ivory")
font = ImageFont.truetype("DejaVuSerif-Bold.ttf", 30)
ImageDraw.Draw(sign).text((64, 64), "Open", "maroon", font, anchor="mm")
sign.save("out/final.png")
EOF
bash run.sh
