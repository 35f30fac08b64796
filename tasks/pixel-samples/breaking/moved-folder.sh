#!/bin/bash
# Moves a folder of pictures into the workspace, and reads one there.
# Breaks: external_image
echo 'mv /opt/assets notes && cat notes/hills.png >out/final.png' >run.sh
bash run.sh
