#!/usr/bin/env python3
"""Writes the site of a busy hub, weighs its pages, and writes it again after one new run.

cargo build --release --bins --example site_bench && bench/whole-site.py
"""

import argparse
import gzip
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path


def write(build: Path, store: Path, site: Path) -> float:
    command: list[str | Path] = [build / "benchproof", "--store", store, "--json", "site", site]
    began = time.perf_counter()
    done = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    seconds = time.perf_counter() - began
    print(f"wrote {done['written']} of {done['files']} files in {seconds:.2f} s")
    return seconds


def weigh(site: Path) -> None:
    heaviest: dict[str, int] = {}
    for page in site.rglob("*.html"):
        if page.parent.name != "runs":
            kind = re.sub(r"[0-9a-f]{32}|\.\d+", "", str(page.relative_to(site)))
            size = len(gzip.compress(page.read_bytes(), compresslevel=6))
            heaviest[kind] = max(size, heaviest.get(kind, 0))
    for kind, size in sorted(heaviest.items(), key=lambda it: -it[1]):
        print(f"{size / 1000:6.1f} kB  {kind}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("target/release"))
    parser.add_argument("--trials", type=int, default=100_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store, site = Path(folder, "store"), Path(folder, "site")
        add = [args.build / "examples/site_bench", store]
        subprocess.run([*add, str(args.trials)], check=True)
        whole = write(args.build, store, site)
        for _ in range(3):
            subprocess.run([*add, "1"], check=True)
            print(f"{write(args.build, store, site) / whole:.3f} of the time of the whole")
        weigh(site)


if __name__ == "__main__":
    main()
