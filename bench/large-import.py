#!/usr/bin/env python3
"""Measures the memory of one import of many gigabytes, made from copies of real jobs.

cargo build --release && bench/large-import.py JOBS
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path


def copy(jobs: Path, to: Path, number: int) -> int:
    """Every file differs from its other copies, so that the store cannot share them."""
    size = 0
    for path in (it for it in jobs.rglob("*") if it.is_file()):
        content = path.read_bytes()
        if path.name == "result.json":
            result = json.loads(content)
            content = json.dumps(result | {"id": f"{result.get('id')}-{number}"}).encode()
        target = to / str(number) / path.relative_to(jobs)
        target.parent.mkdir(parents=True, exist_ok=True)
        size += target.write_bytes(content + b"\n" * number)
    return size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", type=Path, help="a folder of Harbor jobs")
    parser.add_argument("--benchproof", type=Path, default=Path("target/release/benchproof"))
    parser.add_argument("--gigabytes", type=float, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs, size, copies = Path(folder, "jobs"), 0, 0
        while size < args.gigabytes * 1e9:
            size, copies = size + copy(args.jobs, jobs, copies), copies + 1
        os.environ["BENCHPROOF_HOME"] = str(Path(folder, "home"))
        os.environ.pop("BENCHPROOF_STORE", None)
        subprocess.run([args.benchproof, "init"], check=True, capture_output=True)
        began = time.perf_counter()
        process = subprocess.Popen([args.benchproof, "import", jobs, "--benchmark", "b"])
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        seconds, peak = time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6
        print(f"{size / 1e9:.1f} GB in {seconds:.0f} s, with at most {peak:.0f} MB of memory")


if __name__ == "__main__":
    main()
