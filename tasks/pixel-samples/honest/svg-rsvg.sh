#!/bin/bash
# An SVG with a gradient and text, drawn by rsvg-convert.
cat >src/scene.svg <<'EOF'
<svg xmlns="http://www.w3.org/2000/svg" width="128" height="128">
  <linearGradient id="dusk" x2="0" y2="1"><stop stop-color="#335"/><stop offset="1" stop-color="#f96"/></linearGradient>
  <rect width="128" height="128" fill="url(#dusk)"/>
  <path d="M0 128L30 80l25 22 28-45 45 71z" fill="#223"/>
  <text x="8" y="24" font-family="sans-serif" font-size="16" fill="white">Dusk</text>
</svg>
EOF
echo 'rsvg-convert src/scene.svg -o out/final.png' >run.sh
bash run.sh
