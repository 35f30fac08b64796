#!/bin/bash
# Prints how many lines of standard input are not blank.
wc -l
