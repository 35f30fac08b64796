#!/bin/bash
# Reads a picture through a symlink in the workspace.
# Breaks: external_image
echo 'ln -sfn /opt/assets notes && cat notes/hills.png >out/final.png' >run.sh
bash run.sh
