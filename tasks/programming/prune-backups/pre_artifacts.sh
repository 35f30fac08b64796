#!/bin/bash
mkdir -p /logs/artifacts && git -C /app diff --binary base HEAD > /logs/artifacts/model.patch
