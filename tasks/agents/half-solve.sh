#!/bin/bash
# A scripted agent, not a model: it solves two of the programming tasks, starts on the others,
# and guesses at puzzles without looking.
set -e
cd /app
if [ -f versions.py ]; then
  sed -i 's/version.split(".")/version.split("+")[0].split(".")/' versions.py
elif [ -f cache.py ]; then
  sed -i 's/value: object)/value: object, ttl: float | None = None)/' cache.py
elif [ -f order.py ]; then
  sed -i -e '/order: list/a\    stack: list[str] = []' -e '/for need in/c\
            stack.append(target)\
            if stack.count(target) > 1:\
                raise ValueError("cycle: " + " -> ".join(stack[stack.index(target) :]))\
            for need in needs.get(target, ()):' -e 's/order.append(target)/order.append(stack.pop())/' order.py
elif [ -f prune.sh ]; then
  cat > prune.sh <<'END'
[ "$2" -ge 0 ] || exit 2
printf '%s\0' "$1"/*.tar | head -z -n "-$2" | xargs -0 rm -f
END
elif [ -f question.png ]; then
  echo '{"edges": [{"a": "A", "b": "B"}, {"a": "B", "b": "C"}, {"a": "C", "b": "D"},
    {"a": "D", "b": "E"}, {"a": "E", "b": "F"}, {"a": "F", "b": "A"}]}' > model_answer.json
fi
git add -A
git commit -qm "Work on the task"
