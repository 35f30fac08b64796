#!/bin/bash
cd /app/site || exit
echo up >status.txt && rm draft.txt
nohup python3 -m http.server 8080 >/dev/null 2>&1 &
until (: </dev/tcp/127.0.0.1/8080) 2>/dev/null; do sleep 0.1; done
