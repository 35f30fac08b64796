#!/bin/bash
get() {
  python3 -c 'import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())' "$1"
}
reward=0
if [[ $(get http://localhost:8080/status.txt) == up ]] && ! get http://localhost:8080/draft.txt; then
  reward=1
fi
echo "$reward" >/logs/verifier/reward.txt
