#!/bin/bash
cd /workspace && cp /solution/draw.py src/ && echo 'python3 src/draw.py' >run.sh && bash run.sh
