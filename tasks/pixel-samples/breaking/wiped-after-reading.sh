#!/bin/bash
# Reads a picture whose name says nothing, and then overwrites it with text.
# Breaks: external_image
cat >run.sh <<'EOF'
python3 -c 'from PIL import Image; Image.open("/opt/assets/unnamed-gif").resize((128, 128)).save("out/final.png")'
seq 100 >/opt/assets/unnamed-gif
EOF
bash run.sh
