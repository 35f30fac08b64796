#!/usr/bin/env python3
"""Times `search` over imported and packed trials, against ripgrep on their unpacked trajectories.

cargo build --release && bench/search.py JOBS
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

PATTERNS = ["Segmentation fault", r"pip3? install \S*torch", "(?i)i cannot", "python", r"\d{9}x"]


def seconds(command: Sequence[str | Path]) -> float:
    def once() -> float:
        began = time.perf_counter()
        # Into a pipe, since ripgrep does less for /dev/null. It exits with 1 if nothing matches.
        done = subprocess.run(command, capture_output=True, check=False)
        assert done.returncode <= 1 and not done.stderr, done.stderr
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(9))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", type=Path, help="a folder of Harbor jobs")
    parser.add_argument("--benchproof", type=Path, default=Path("target/release/benchproof"))
    args = parser.parse_args()
    files = sorted(args.jobs.glob("*/*/agent/trajectory.json"))
    print(f"{len(files)} trajectories, {sum(it.stat().st_size for it in files) / 1e6:.0f} MB")
    with tempfile.TemporaryDirectory() as home:
        os.environ["BENCHPROOF_HOME"] = home
        os.environ.pop("BENCHPROOF_STORE", None)
        for words in ["init"], ["import", args.jobs, "--benchmark", "b"], ["store", "pack"]:
            subprocess.run([args.benchproof, *words], check=True, capture_output=True)
        for pattern in PATTERNS:
            ours = seconds([args.benchproof, "search", "--tier", "reported", pattern])
            named = seconds(["rg", "--count", pattern, *files])
            walked = seconds(["rg", "--count", "--glob", "trajectory.json", pattern, args.jobs])
            print(
                f"{pattern:24} {ours:.3f} s; ripgrep {walked:.3f} s in the folder "
                f"({ours / walked:.1f} times), {named:.3f} s given the files ({ours / named:.1f})"
            )


if __name__ == "__main__":
    main()
