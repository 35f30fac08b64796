"""The sun sets into the sea."""

import math
import struct
import zlib
from pathlib import Path


def colour(x: int, y: int) -> tuple[float, float, float]:
    if y < 150:
        if math.hypot(x - 192, y - 140) < 36:
            return 255, 235, 170
        return 236 + y / 8, 125 + y / 2.2, 66 + y / 8
    ripple = math.sin(y * 0.9 + math.sin(x / 7))
    if abs(x - 192) < (230 - y) / 2.2 * ripple:
        return 250, 190, 110
    return 25 + 5 * ripple, 45 + 6 * ripple, 95 + 8 * ripple


rows = (b"\0" + bytes(int(v) for x in range(384) for v in colour(x, y)) for y in range(256))
png = b"\x89PNG\r\n\x1a\n"
for part in (
    b"IHDR" + struct.pack(">2I5B", 384, 256, 8, 2, 0, 0, 0),
    b"IDAT" + zlib.compress(b"".join(rows)),
    b"IEND",
):
    png += struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part))
Path("out/final.png").write_bytes(png)
