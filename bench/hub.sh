#!/usr/bin/env bash
# Pushes 20,000 submissions from 64 clients to a hub on loopback, whose log has 100,000 entries.
# Then it does the same under strace, if there is one, to count the syncs.
#
#   cargo build --release --bins --example hub_load && bench/hub.sh [target/release]
set -euo pipefail
build=${1:-target/release}
work=$(mktemp -d)
hub=
trap '[[ -z $hub ]] || kill "$hub"; rm -rf "$work"' EXIT
seed=$(TMPDIR=$work "$build/examples/hub_load" generate)

# The first argument names the round. The rest go in front of the hub's command.
round() {
  local dir=$work/$1
  shift
  mkdir "$dir" && cp -a "$seed" "$dir/store" && sync -f "$dir"
  # shellcheck disable=SC2016
  BENCHPROOF_HOME=$dir "$@" bash -c 'echo $$ >"$BENCHPROOF_HOME/pid"; exec "$@"' - \
    "$build/benchproof" serve --store "$dir/store" --listen 127.0.0.1:0 --rate 1000000 \
    --metrics 127.0.0.1:0 \
    >"$dir/out" 2>"$dir/log" &
  until [[ -s $dir/out ]]; do kill -0 $! && sleep 0.1; done
  hub=$(<"$dir/pid")
  local port before
  port=$(sed -n '1s/.*://p' "$dir/out")
  before=$(awk '{ print $14 + $15 }' "/proc/$hub/stat")
  "$build/examples/hub_load" push "$port" "$dir/store"
  awk -v before="$before" -v tick="$(getconf CLK_TCK)" \
    '{ printf "CPU time of the hub: %.1f s\n", ($14 + $15 - before) / tick }' "/proc/$hub/stat"
  curl -s "$(sed -n 's/^Metrics are at //p' "$dir/out")" | grep -E '^benchproof_(appended|commits)_total'
  kill "$hub" && wait $! && hub=
}

echo "Load average: $(</proc/loadavg)"
round timed
echo "The floor, 1,000 synced writes of 4 KB one after another:"
dd if=/dev/zero of="$work/floor" bs=4k count=1000 oflag=dsync 2>&1 | tail -1
if command -v strace >/dev/null; then
  round traced strace -f --seccomp-bpf -c -e trace=fsync,fdatasync -o "$work/syncs" | tail -2
  awk '$NF == "total" { printf "Syncs per entry: %.3f\n", $4 / 20000 }' "$work/syncs"
fi
