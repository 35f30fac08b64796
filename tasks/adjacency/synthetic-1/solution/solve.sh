#!/bin/bash
cd /app && cat > model_answer.json <<'END'
{"edges":[{"a":"A","b":"B"},{"a":"A","b":"C"},{"a":"A","b":"D"},{"a":"A","b":"E"},{"a":"A","b":"F"},{"a":"B","b":"D"},{"a":"B","b":"F"},{"a":"C","b":"D"},{"a":"C","b":"E"}]}
END
git add -A && git -c user.name=oracle -c user.email=oracle@localhost commit -qm Answer
