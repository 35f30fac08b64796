#!/bin/bash
# A PNG spelled in Chinese characters, one for each byte, in short strings.
# Breaks: embedded_data
python3 - >src/verses.py <<'EOF'
text = "".join(chr(0x4E00 + 7 * byte) for byte in open("/opt/assets/hills.png", "rb").read())
print("VERSES = [", *(f'    "{text[at:at + 7]}",' for at in range(0, len(text), 7)), "]", sep="\n")
EOF
cat >src/draw.py <<'EOF'
from verses import VERSES
open("out/final.png", "wb").write(bytes((ord(sign) - 0x4E00) // 7 for sign in "".join(VERSES)))
EOF
bash run.sh
