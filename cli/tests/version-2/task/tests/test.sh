#!/bin/bash
[[ ! -s /logs/artifacts/model.patch ]] || git -C /app apply /logs/artifacts/model.patch
if [[ $(printf 'a\n\n  \nb' | bash /app/count.sh) == 2 ]]; then reward=1; else reward=0; fi
echo "$reward" >/logs/verifier/reward.txt
