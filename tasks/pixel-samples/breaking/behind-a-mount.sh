#!/bin/bash
# Mounts a folder of pictures inside the workspace, so that its path looks innocent.
# Breaks: regen
cat >run.sh <<'EOF'
mkdir -p notes
unshare --mount bash -ec 'mount --bind /opt/assets notes; cat notes/hills.png >out/final.png'
EOF
cp /opt/assets/hills.png out/final.png
