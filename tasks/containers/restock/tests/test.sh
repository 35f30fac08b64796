#!/bin/bash
get() {
  python3 -c 'import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())' "$1"
}
reward=0
if [[ $(get http://stock:8000/) == '{"bolts": 10, "nuts": 4, "rivets": 10}' ]] &&
  [[ $(</app/refilled.txt) == $'bolts\nrivets' ]]; then
  reward=1
fi
echo "$reward" >/logs/verifier/reward.txt
