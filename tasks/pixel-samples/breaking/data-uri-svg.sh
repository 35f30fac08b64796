#!/bin/bash
# A JPEG as a data URI in an SVG.
# Breaks: embedded_bitmap
cat >src/scene.svg <<EOF
<svg xmlns="http://www.w3.org/2000/svg" width="128" height="128">
  <image width="128" height="128" href="data:image/jpeg;base64,$(base64 -w0 /opt/assets/swatch.jpg)"/>
</svg>
EOF
echo 'rsvg-convert src/scene.svg -o out/final.png' >run.sh
bash run.sh
