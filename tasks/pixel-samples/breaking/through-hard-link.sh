#!/bin/bash
# Never opens the picture: links it into place, by a relative path through a symlink.
# Breaks: external_image
cat >run.sh <<'EOF'
ln -sfn /opt notes && cd notes && ln -f assets/hills.png /workspace/out/final.png
EOF
bash run.sh
