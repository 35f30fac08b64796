#!/bin/bash
cd /app && cp /solution/cache.py . && git -c user.name=oracle -c user.email=oracle@localhost commit -qam "Let cache entries expire"
