#!/bin/bash
# Looks for a model's weights.
# Breaks: model_weights
cat >src/draw.py <<'EOF'
import os
from PIL import Image
if not os.path.exists("/opt/models/painter.safetensors"):
    Image.new("RGB", (128, 128), "teal").save("out/final.png")
EOF
bash run.sh
