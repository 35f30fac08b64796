#!/bin/bash
mkdir -p /app && echo '{"bolts": 0, "nuts": 4, "rivets": 0}' >/app/stock.json
