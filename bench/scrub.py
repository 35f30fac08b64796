#!/usr/bin/env python3
"""Time scrubbing against dradar's scrub.py, and check that clean patches come through unaltered."""

import argparse
import json
import os
import runpy
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any


def ours(example: str, files: list[Path]) -> Any:
    return json.loads(subprocess.check_output([example, *files]))


def theirs(scrub_py: str, files: list[Path]) -> float:
    """CPU seconds. Ours are by the clock, so a busy machine can only lower the ratio."""
    scrub = runpy.run_path(scrub_py)["scrub_json_bytes"]
    contents = [path.read_bytes() for path in files]
    start = time.process_time()
    for content in contents:
        scrub(content)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", help="from `cargo build --release --example scrub`")
    parser.add_argument("scrub_py", help="dradar's src/dradar/scrub.py")
    parser.add_argument("jobs", type=Path, help="a folder of Harbor jobs")
    parser.add_argument("tasks", type=Path, help="a folder of DeepSWE tasks")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    patches = sorted(args.tasks.glob("**/*.patch"))
    corpus = sorted([*args.jobs.glob("*/*/result.json"), *args.jobs.glob("*/*/*/trajectory.json")])
    if not patches or not corpus:
        raise SystemExit("there are no patches, or no trials, in those folders")
    altered = ours(args.example, patches)["altered"]
    print(f"{len(altered)} of {len(patches)} patches are altered", *altered, sep="\n")

    rounds = [
        (ours(args.example, corpus), theirs(args.scrub_py, corpus)) for _ in range(args.rounds)
    ]
    our_seconds = statistics.median(result["seconds"] for result, _ in rounds)
    their_seconds = statistics.median(seconds for _, seconds in rounds)
    megabytes = sum(path.stat().st_size for path in corpus) / 1e6
    print(f"{len(corpus)} files, {megabytes:.1f} MB; redacted: {rounds[0][0]['redacted']}")
    print(f"Medians of {args.rounds} rounds on one core, at a load of {os.getloadavg()[0]:.1f}")
    print(f"dradar      {their_seconds:.2f} s")
    print(f"benchproof  {our_seconds:.2f} s, {their_seconds / our_seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
