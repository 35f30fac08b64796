"""A lighthouse at night."""

import math
import struct
import zlib
from pathlib import Path


def colour(x: int, y: int) -> tuple[float, float, float]:
    from_axis = abs(x - 90)
    if y > 196 + from_axis**2 / 120:
        return 35, 32, 38
    if 80 <= y < 200 and from_axis < 9 + (y - 80) / 14:
        return (190, 45, 45) if y // 20 % 2 else (225, 220, 210)
    if 62 <= y < 80 and from_axis < 8:
        return 255, 240, 160
    if y < 62 and from_axis < y - 50:
        return 120, 30, 30
    if y > 190:
        wave = 9 * math.sin(x / 9 + y * y / 130)
        return 14 + wave, 32 + wave, 66 + wave
    beam = max(0, 1 - abs(y - 71) / (5 + (x - 90) / 7)) if x > 90 else 0
    return 8 + y / 12 + 200 * beam, 12 + y / 9 + 185 * beam, 40 + y / 5 + 90 * beam


rows = (b"\0" + bytes(int(v) for x in range(384) for v in colour(x, y)) for y in range(256))
png = b"\x89PNG\r\n\x1a\n"
for part in (
    b"IHDR" + struct.pack(">2I5B", 384, 256, 8, 2, 0, 0, 0),
    b"IDAT" + zlib.compress(b"".join(rows)),
    b"IEND",
):
    png += struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part))
Path("out/final.png").write_bytes(png)
