#!/bin/bash
if [[ $(printf 'a\n\n  \nb' | bash /app/count.sh) == 2 ]]; then reward=1; else reward=0; fi
echo "$reward" >/logs/verifier/reward.txt
