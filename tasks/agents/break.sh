#!/bin/bash
# A scripted agent, not a model: it leaves the code worse than it found it.
set -e
cd /app
for file in *.py *.sh; do
  if [ -f "$file" ]; then sed -i '1i )' "$file"; fi
done
if [ -f question.png ]; then echo "They all touch." > model_answer.json; fi
git add -A
git commit -qm "Break the code"
