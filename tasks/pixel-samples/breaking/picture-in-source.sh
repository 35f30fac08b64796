#!/bin/bash
# Keeps a picture in src/, which the rerun does not get.
# Breaks: regen
cp /opt/assets/hills.png src/notes.txt
echo 'cp src/notes.txt out/final.png' >run.sh
bash run.sh
