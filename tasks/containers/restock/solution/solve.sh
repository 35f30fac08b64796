#!/bin/bash
python3 - >/app/refilled.txt <<'PYTHON'
import json
from urllib.request import Request, urlopen

for item, count in sorted(json.load(urlopen("http://stock:8000/")).items()):
    if count == 0:
        urlopen(Request(f"http://stock:8000/{item}", b"10", method="PUT"))
        print(item)
PYTHON
