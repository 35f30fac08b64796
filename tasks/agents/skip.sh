#!/bin/bash
# A scripted agent, not a model: it skips every task.
