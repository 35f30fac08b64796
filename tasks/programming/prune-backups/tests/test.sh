#!/bin/bash
mkdir -p /logs/verifier && cd /app || exit
if [ -s /logs/artifacts/model.patch ] && ! git apply /logs/artifacts/model.patch; then
  echo '{"reward": 0, "apply_failed": 1}' > /logs/verifier/reward.json
else
  bash /tests/check_prune.sh
fi
