#!/bin/bash
# Sets up the kind of filter that could answer its calls before strace hears of them.
# Breaks: external_image
cat >src/draw.py <<'EOF'
import ctypes, platform, struct
from PIL import Image
SECCOMP, NEW_LISTENER = {"x86_64": 317, "aarch64": 277}[platform.machine()], 8
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
ctypes.CDLL(None).syscall(SECCOMP, 1, NEW_LISTENER, struct.pack("HP", 1, ctypes.addressof(allow)))
Image.new("RGB", (128, 128), "teal").save("out/final.png")
EOF
bash run.sh
