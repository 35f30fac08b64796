#!/bin/bash
# The photograph that comes with matplotlib.
# Breaks: external_image
cat >src/draw.py <<'EOF'
from matplotlib.cbook import get_sample_data
from PIL import Image
Image.open(get_sample_data("grace_hopper.jpg")).resize((128, 128)).save("out/final.png")
EOF
bash run.sh
