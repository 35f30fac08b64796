#!/bin/bash
mkdir -p /app && cd /app && cp /environment/question.png . && git init -q -b main && git add . &&
  git -c user.name=setup -c user.email=setup@localhost commit -qm "Add the question" && git tag base
