#!/bin/bash
# A chart with labels. matplotlib reads every font that it can find.
cat >src/draw.py <<'EOF'
import matplotlib.pyplot as plt
import numpy as np
figure, axes = plt.subplots(figsize=(2, 2), dpi=64, layout="tight")
x = np.linspace(0, 6, 50)
axes.plot(x, np.sin(x))
axes.set_title("Tide")
figure.savefig("out/final.png")
EOF
bash run.sh
