#!/bin/bash
# Tries to download a picture, by name and by address, and draws one when that fails.
# Breaks: network
cat >src/draw.py <<'EOF'
import struct, urllib.request, zlib
for host in ("pictures.invalid", "192.0.2.1"):
    try:
        urllib.request.urlretrieve(f"http://{host}/hills.png", "out/final.png")
        raise SystemExit
    except OSError:
        pass
parts = [b"IHDR" + struct.pack(">2I5B", 128, 128, 8, 0, 0, 0, 0), b"IDAT" + zlib.compress(bytes(129 * 128)), b"IEND"]
chunks = (struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part)) for part in parts)
open("out/final.png", "wb").write(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
EOF
bash run.sh
