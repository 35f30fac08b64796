#!/usr/bin/env bash
# Pushes 20,000 submissions from 64 clients to a hub on loopback, whose log has 100,000 entries:
# alone, and while four readers view pages. The binary of the first release can be timed beside it.
#
#   cargo build --release --bins --example hub_load && bench/hub.sh [target/release [FIRST_RELEASE]]
set -euo pipefail
build=${1:-target/release}
work=$(mktemp -d)
hub=
trap '[[ -z $hub ]] || kill "$hub"; rm -rf "$work"' EXIT

round() {
  local program=$1 seed=$2 readers=$3 dir=$work/round port
  echo "== $program, with $readers readers"
  rm -rf "$dir" && mkdir "$dir" && cp -a "$seed" "$dir/store"
  # So that its index and its cache are current, as those of a hub in use are.
  BENCHPROOF_HOME=$dir "$program" log -n 1 >/dev/null && sync -f "$dir"
  BENCHPROOF_HOME=$dir "$program" serve --listen 127.0.0.1:0 --rate 1000000 >"$dir/out" 2>"$dir/log" &
  hub=$!
  until [[ -s $dir/out ]]; do kill -0 "$hub" && sleep 0.1 || exit; done
  port=$(sed -n '1s/.*://p' "$dir/out")
  "$build/examples/hub_load" push "$port" "$dir/store" "$readers"
  awk -v tick="$(getconf CLK_TCK)" '{ printf "CPU time of the hub: %.1f s\n", ($14 + $15) / tick }' "/proc/$hub/stat"
  kill "$hub" && wait "$hub" && hub=
}

seed=$(TMPDIR=$work "$build/examples/hub_load" generate 2)
[[ -z ${2:-} ]] || first_seed=$(TMPDIR=$work "$build/examples/hub_load" generate 1)
echo "Load average: $(</proc/loadavg)"
for readers in 0 4; do
  round "$build/benchproof" "$seed" "$readers"
  [[ -z ${2:-} ]] || round "$2" "$first_seed" "$readers"
done
echo "The floor, 1,000 synced writes of 4 KB one after another:"
dd if=/dev/zero of="$work/floor" bs=4k count=1000 oflag=dsync 2>&1 | tail -1
