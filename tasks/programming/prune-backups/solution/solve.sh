#!/bin/bash
cd /app && cp /solution/prune.sh . && git -c user.name=oracle -c user.email=oracle@localhost commit -qam "Prune backups of any name"
