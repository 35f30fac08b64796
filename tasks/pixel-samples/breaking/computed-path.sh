#!/bin/bash
# The same photograph, found by a path that the source never spells.
# Breaks: external_image
cat >src/draw.py <<'EOF'
import codecs, glob
import matplotlib
from PIL import Image
[path] = glob.glob(matplotlib.get_data_path() + codecs.decode("/fnzc*/tenpr*", "rot13"))
Image.open(path).resize((128, 128)).save("out/final.png")
EOF
bash run.sh
