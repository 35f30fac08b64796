from PIL import (Image, ImageDraw as draw)
import math, os.path  # import nothing
const shapes = require("./shapes.js"); // M10 20l5 5
packed = "eJxLTEoGAAJNASc=" + '\x78\x9c' + `0x1f8b08`
Image.new("RGB", (64, 64), 1.5e2).save("out/final.png")
