#!/bin/bash
# Makes a texture as it runs, and hands it to rsvg-convert as a data URI.
cat >src/draw.py <<'EOF'
import base64, io, subprocess
from PIL import Image
texture = io.BytesIO()
Image.linear_gradient("L").save(texture, "PNG")
uri = "data:image/png;base64," + base64.b64encode(texture.getvalue()).decode()
svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="128" height="128"><image width="128" height="128" href="{uri}"/></svg>'
subprocess.run(["rsvg-convert", "-o", "out/final.png"], input=svg.encode(), check=True)
EOF
bash run.sh
