#!/bin/bash
cd /app && cp /solution/order.py . && git -c user.name=oracle -c user.email=oracle@localhost commit -qam "Report dependency cycles"
