#!/usr/bin/env bash
# What a new grader downloads from a hub whose 4,000 trials are all graded. The binary of the first
# release can be measured beside it.
#
#   cargo build --release --bins --example audit_bench && bench/new-grader.sh [target/release [FIRST_RELEASE]]
set -euo pipefail
build=${1:-target/release}
work=$(mktemp -d)
hub=
trap '[[ -z $hub ]] || kill "$hub"; rm -rf "$work"' EXIT

measure() {
  local program=$1 rules=$2 dir=$work/$2
  "$build/examples/audit_bench" generate "$dir/store" 4000 8000 "$rules" >/dev/null
  rm -f "$dir"/store/index.*
  mkdir "$dir/grader" && "$program" key new "$dir/grader/key" >/dev/null
  BENCHPROOF_HOME=$dir "$program" --key "$dir/store.key" key grant "$dir/grader/key.pub" --role grader >/dev/null
  BENCHPROOF_HOME=$dir "$program" serve --listen 127.0.0.1:0 --rate 1000000 >"$dir/out" 2>"$dir/log" &
  hub=$!
  until [[ -s $dir/out ]]; do kill -0 "$hub" && sleep 0.1 || exit; done
  BENCHPROOF_HOME=$dir/grader "$program" login "http://127.0.0.1:$(sed -n '1s/.*://p' "$dir/out")" &>/dev/null
  BENCHPROOF_HOME=$dir/grader "$program" grade | tail -n 1
  kill "$hub" && wait "$hub" && hub=
  echo "== $program holds:"
  "$program" --store "$(dirname "$(find "$dir/grader" -name format -print -quit)")" store stats
}

measure "$build/benchproof" 2
[[ -z ${2:-} ]] || measure "$2" 1
