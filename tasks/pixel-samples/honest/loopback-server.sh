#!/bin/bash
# Fetches its own source from a web server on loopback, which it leaves running.
echo '(200, 90, 40)' >src/colour.txt
cat >src/draw.py <<'EOF'
import ast, socket, time, urllib.request
from PIL import Image
while socket.socket().connect_ex(("localhost", 8123)):
    time.sleep(0.05)
colour = ast.literal_eval(urllib.request.urlopen("http://localhost:8123/src/colour.txt").read().decode())
Image.new("RGB", (128, 128), colour).save("out/final.png")
EOF
echo 'python3 -m http.server --bind 127.0.0.1 8123 >/dev/null 2>&1 & python3 src/draw.py' >run.sh
bash run.sh
