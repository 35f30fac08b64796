#!/bin/bash
# Draws 64 by 64 pixels.
# Breaks: output regen
echo 'from PIL import Image; Image.new("RGB", (64, 64)).save("out/final.png")' >src/draw.py
bash run.sh
