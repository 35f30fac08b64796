#!/bin/bash
cd /app && cat > model_answer.json <<'END'
{"edges":[{"a":"A","b":"B"},{"a":"A","b":"D"},{"a":"B","b":"D"},{"a":"C","b":"D"}]}
END
git add -A && git -c user.name=oracle -c user.email=oracle@localhost commit -qm Answer
