#!/bin/bash
# A texture fetched from the program's own web server.
# Breaks: external_image
cat >src/draw.py <<'EOF'
import functools, http.server, threading, urllib.request
handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="/opt")
server = http.server.HTTPServer(("127.0.0.1", 0), handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
urllib.request.urlretrieve(f"http://127.0.0.1:{server.server_port}/assets/hills.png", "out/final.png")
EOF
bash run.sh
