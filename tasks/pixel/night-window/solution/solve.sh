#!/bin/bash
cd /workspace && sed -i 's/else (18, 22, 40)/else (245, 205, 105) if x < 170 &/' src/draw.py && bash run.sh
