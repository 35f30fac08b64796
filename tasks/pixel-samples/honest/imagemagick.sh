#!/bin/bash
# ImageMagick alone, by way of a file in /tmp.
cat >run.sh <<'EOF'
convert -size 128x128 gradient:navy-orange /tmp/sky.png
convert /tmp/sky.png -fill gold -draw 'circle 64,90 64,70' -swirl 40 out/final.png
EOF
bash run.sh
