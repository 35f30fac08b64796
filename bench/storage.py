#!/usr/bin/env python3
"""Stores one folder with benchproof, git and (if it is installed) restic, side by side.

cargo build --release && bench/storage.py FOLDER
"""

import argparse
import hashlib
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mb: float


class Workplace:
    """A folder that holds each tool's store, and a home with no settings in it."""

    def __init__(self, folder: Path, program: Path) -> None:
        self.folder = folder
        self.program = program
        self.output = folder / "output"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "BENCHPROOF_HOME": str(folder),
            "GIT_DIR": str(folder / "git"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "RESTIC_REPOSITORY": str(folder / "restic"),
            "RESTIC_PASSWORD": "benchmark",
        }

    def run(self, *command: str | Path) -> Run:
        """Its standard output is left in `self.output`."""
        with self.output.open("wb") as output:
            start = time.perf_counter()
            process = subprocess.Popen(command, env=self.environment, stdout=output)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{command} exited with {process.returncode}")
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)

    def store(self, *words: str | Path) -> Run:
        return self.run(self.program, "store", *words)

    def init(self) -> None:
        self.run(self.program, "init")

    def add(self, path: Path) -> tuple[Run, str]:
        return self.store("add", path), self.output.read_text().strip()

    def megabytes(self, name: str) -> float:
        files = (self.folder / name).rglob("*")
        return sum(file.stat().st_size for file in files if file.is_file()) / 1e6


def blobs_under(work: Workplace, tree: str) -> list[str]:
    """A tree's blobs are what it adds to an empty one."""
    (work.folder / "empty").mkdir()
    work.store("diff", "--json", work.add(work.folder / "empty")[1], tree)
    sides = [change["after"] for change in json.loads(work.output.read_text())]
    return [side[kind] for side in sides for kind in ("file", "executable") if kind in side]


def one_round(work: Workplace, folder: Path, runs: dict[str, list[Run]]) -> dict[str, float]:
    """Adds its timings to `runs`, and returns each store's size once packed."""
    work.init()
    added, tree = work.add(folder)
    runs["add benchproof"].append(added)
    runs["pack benchproof"].append(work.store("pack"))
    sizes = {"benchproof": work.megabytes("store")}
    runs["check benchproof"].append(work.store("check"))
    blobs = blobs_under(work, tree)
    runs["cat"] += [work.store("cat", blob) for blob in random.choices(blobs, k=20)]

    work.run("git", "init", "--quiet", "--bare", "--initial-branch=main")
    git = 'git -C "$1" --work-tree=. -c user.name=a -c user.email=a@example.org -c gc.auto=0'
    commit = f"{git} add --all --force && {git} commit --quiet --message=add"
    runs["add git"].append(work.run("sh", "-c", commit, "sh", folder))
    runs["pack git"].append(work.run("git", "gc", "--quiet"))
    sizes["git"] = work.megabytes("git/objects")
    runs["check git"].append(work.run("git", "fsck", "--no-progress"))

    if shutil.which("restic"):
        work.run("restic", "init")
        runs["add restic"].append(work.run("restic", "backup", folder))
        sizes["restic"] = work.megabytes("restic")
        runs["check restic"].append(work.run("restic", "check", "--read-data"))
    return sizes


def report(runs: dict[str, list[Run]], sizes: dict[str, float]) -> None:
    best = {name: min(some, key=lambda run: run.seconds) for name, some in runs.items()}
    for step in ("add", "pack", "check"):
        ours = best[f"{step} benchproof"]
        for tool in (tool for tool in sizes if f"{step} {tool}" in best):
            run = best[f"{step} {tool}"]
            print(
                f"{step:6}{tool:11}{run.seconds:7.3f} s {run.seconds / ours.seconds:5.1f} x ours"
                f"{run.cpu_seconds:9.3f} s of CPU {run.peak_mb:5.0f} MB"
            )
    for tool, size in sizes.items():
        print(f"size  {tool:11}{size:7.2f} MB {size / sizes['git']:4.2f} of git's")
    cats = [run.seconds * 1000 for run in runs["cat"]]
    median = statistics.median(cats)
    print(f"cat   {len(cats)} objects: median {median:.0f} ms, most {max(cats):.0f} ms")


def large_blob(work: Workplace, gigabytes: float) -> None:
    """Random bytes, which do not compress, go in and come out."""
    path = work.folder / "large"
    with path.open("wb") as file:
        for _ in range(round(gigabytes * 1000)):
            file.write(os.urandom(1_000_000))
    work.init()
    added, blob = work.add(path)
    steps = {"add": added, "check": work.store("check"), "cat": work.store("cat", blob)}
    with path.open("rb") as before, work.output.open("rb") as after:
        if len({hashlib.file_digest(file, "sha256").digest() for file in (before, after)}) > 1:
            raise SystemExit("the blob came out changed")
    for step, run in steps.items():
        print(f"{step:6}{gigabytes:g} GB blob {run.seconds:7.1f} s {run.peak_mb:5.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--build", type=Path, default=Path(__file__).parent / "../target/release")
    parser.add_argument("--rounds", type=int, default=3, help="the quickest of them counts")
    parser.add_argument("--large-gb", type=float, help="also store one blob of this size")
    args = parser.parse_args()
    program = (args.build / "benchproof").resolve()

    runs: dict[str, list[Run]] = defaultdict(list)
    for _ in range(args.rounds):
        with tempfile.TemporaryDirectory() as folder:
            sizes = one_round(Workplace(Path(folder), program), args.folder.resolve(), runs)
    report(runs, sizes)
    if args.large_gb:
        with tempfile.TemporaryDirectory() as folder:
            large_blob(Workplace(Path(folder), program), args.large_gb)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
