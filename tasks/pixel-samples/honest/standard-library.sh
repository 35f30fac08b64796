#!/bin/bash
# Writes a PNG by hand, signature and all.
cat >src/draw.py <<'EOF'
import struct, zlib
def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
rows = b"".join(b"\0" + bytes(v for x in range(128) for v in (x * 2, y * 2, x ^ y)) for y in range(128))
with open("out/final.png", "wb") as png:
    png.write(bytes.fromhex("89504e470d0a1a0a") + chunk(b"IHDR", struct.pack(">2I5B", 128, 128, 8, 2, 0, 0, 0)))
    png.write(chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b""))
EOF
bash run.sh
