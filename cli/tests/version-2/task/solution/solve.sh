#!/bin/bash
sed -i 's/^wc -l$/grep -c "[^[:space:]]"/' /app/count.sh
