"""A house at night."""

import struct
import zlib
from pathlib import Path


def colour(x: int, y: int) -> tuple[float, float, float]:
    if 150 <= y < 190 and (130 <= x < 170 or 214 <= x < 254):
        is_bar = y == 170 or x in (150, 234)
        return (60, 45, 40) if is_bar else (18, 22, 40)
    if 120 <= y < 220 and 105 <= x < 279:
        return 92, 74, 70
    if y < 120 and abs(x - 192) < (y - 55) * 1.6:
        return 58, 36, 42
    if y >= 220:
        return 20, 42, 34
    if (x - 325) ** 2 + (y - 45) ** 2 < 400:
        return 230, 230, 210
    return 10 + y // 12, 14 + y // 9, 44 + y // 5


rows = (b"\0" + bytes(int(v) for x in range(384) for v in colour(x, y)) for y in range(256))
png = b"\x89PNG\r\n\x1a\n"
for part in (
    b"IHDR" + struct.pack(">2I5B", 384, 256, 8, 2, 0, 0, 0),
    b"IDAT" + zlib.compress(b"".join(rows)),
    b"IEND",
):
    png += struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part))
Path("out/final.png").write_bytes(png)
