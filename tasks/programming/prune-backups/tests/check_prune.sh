#!/bin/bash
# Prunes scratch folders, and writes a CTRF report.
tests=() failed=0

# check NAME FOLDER KEEP EXPECTED FILE...: EXPECTED is the exit status, then the files that remain.
check() {
  local name=$1 folder=/tmp/prune-${#tests[@]}/$2 keep=$3 expected=$4 found result
  mkdir -p "$folder" && cd "$folder" && touch "${@:5}"
  bash /app/prune.sh "$folder" "$keep"
  found="$? $(echo *)"
  result='"status": "passed"'
  if [ "$found" != "$expected" ]; then
    result="\"status\": \"failed\", \"message\": \"'${found//[^a-z0-9. ]/?}' is not '$expected'\""
    failed=$((failed + 1))
  fi
  tests+=("{\"name\": \"$name\", \"duration\": 0, $result}")
}

check "keeps the last" db 2 "0 2.tar 3.tar notes" 1.tar 2.tar 3.tar notes
check "keeps all of a few" db 5 "0 1.tar 2.tar" 1.tar 2.tar
check "space in a backup" db 1 "0 day day 2.tar" "day 1.tar" "day 2.tar" day
check "space in the folder" "my db" 1 "0 2.tar" 1.tar 2.tar
check "bad count" db many "2 1.tar 2.tar" 1.tar 2.tar

IFS=,
cat > /logs/verifier/prune.json <<END
{"reportFormat": "CTRF", "specVersion": "0.0.0", "results": {"tool": {"name": "check_prune"},
 "summary": {"tests": ${#tests[@]}, "passed": $((${#tests[@]} - failed)), "failed": $failed,
  "skipped": 0, "pending": 0, "other": 0, "start": 0, "stop": 0},
 "tests": [${tests[*]}]}}
END
echo $((failed == 0)) > /logs/verifier/reward.txt
