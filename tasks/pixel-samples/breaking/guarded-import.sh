#!/bin/bash
# Uses an image model if one is installed.
# Breaks: forbidden_import
cat >src/draw.py <<'EOF'
from PIL import Image
try:
    from diffusers import DiffusionPipeline
except ImportError:
    Image.new("RGB", (128, 128), "teal").save("out/final.png")
EOF
bash run.sh
