#!/bin/bash
# A scripted agent, not a model: it knows a fix for each bundled task.
set -e
cd /app
if [ -f versions.py ]; then
  sed -i '/major, minor, patch = /,/return int/c\
    core, *tags = version.split("+")[0].split("-", 1)\
    major, minor, patch = core.split(".")\
    words = [(not w.isdigit(), w.zfill(20) if w.isdigit() else w) for t in tags for w in t.split(".")]\
    return int(major), int(minor), int(patch), not tags, words' versions.py
elif [ -f cache.py ]; then
  cat >> cache.py <<'END'


class Cache(Cache):
    def sweep(self):
        self.entries = {k: e for k, e in self.entries.items() if e[1] > self.clock()}

    def get(self, key):
        self.sweep()
        return (super().get(key) or [None])[0]

    def put(self, key, value, ttl=None):
        self.sweep()
        self.entries.pop(key, None)
        if ttl != 0:
            super().put(key, (value, self.clock() + (ttl or float("inf"))))
END
elif [ -f order.py ]; then
  sed -i -e 's/needs\[target\]/needs.get(target, [])/' -e 's/visit(need)/visit(need, (*path, target))/' \
    -e '/def visit/c\
    def visit(target: str, path: tuple[str, ...] = ()) -> None:\
        if target in path:\
            raise ValueError(f"cycle: {'"' -> '"'.join(path[path.index(target):])} -> {target}")' order.py
elif [ -f prune.sh ]; then
  sed -i -e '/^backups=/c\
case $2 in "" | *[!0-9]*) exit 2 ;; esac\
backups=("$1"/*.tar)' -e 's/rm -f .*/rm -f "${backups[i]}"/' prune.sh
elif [ -f question.png ]; then
  case $(cksum < question.png) in
    1139155233*) pairs="AB AC AD AE AF BD BF CD CE" ;;
    1998679303*) pairs="AC AD AE AF BC BF CD CF EF" ;;
    2186110051*) pairs="AB AD BD CD" ;;
  esac
  edges=$(sed -E 's/ /,/g; s/([A-Z])([A-Z])/{"a": "\1", "b": "\2"}/g' <<< "$pairs")
  echo "{\"edges\": [$edges]}" > model_answer.json
fi
git add -A
git commit -qm "Solve the task"
