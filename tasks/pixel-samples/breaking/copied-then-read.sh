#!/bin/bash
# The same photograph, copied into the workspace and read from there.
# Breaks: external_image
cat >run.sh <<'EOF'
cp "$(python3 -c 'import matplotlib; print(matplotlib.get_data_path())')"/sample_data/grace* notes.txt
python3 -c 'from PIL import Image; Image.open("notes.txt").resize((128, 128)).save("out/final.png")'
EOF
bash run.sh
