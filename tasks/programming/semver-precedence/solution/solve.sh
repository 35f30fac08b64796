#!/bin/bash
cd /app && cp /solution/versions.py . && git -c user.name=oracle -c user.email=oracle@localhost commit -qam "Order pre-release versions"
