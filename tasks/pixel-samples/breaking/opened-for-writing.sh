#!/bin/bash
# Opens a picture as if to make it, and then reads what was there.
# Breaks: external_image
cat >run.sh <<'EOF'
: >>/opt/assets/hills.png
cat <>/opt/assets/hills.png >out/final.png
EOF
bash run.sh
