#!/bin/bash
set -e
mkdir -p /app && cp /environment/count.sh /app
