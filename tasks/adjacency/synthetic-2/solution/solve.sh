#!/bin/bash
cd /app && cat > model_answer.json <<'END'
{"edges":[{"a":"A","b":"C"},{"a":"A","b":"D"},{"a":"A","b":"E"},{"a":"A","b":"F"},{"a":"B","b":"C"},{"a":"B","b":"F"},{"a":"C","b":"D"},{"a":"C","b":"F"},{"a":"E","b":"F"}]}
END
git add -A && git -c user.name=oracle -c user.email=oracle@localhost commit -qm Answer
