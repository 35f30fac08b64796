#!/bin/bash
mkdir -p /workspace/src /workspace/out
