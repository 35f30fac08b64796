"""Generated logs, and timed runs of a command on them."""

import argparse
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu: float
    peak_mb: float
    output: str


def run(home: Path, *command: str | int | Path) -> Run:
    environment = os.environ | {"BENCHPROOF_HOME": str(home)}
    start = time.perf_counter()
    with subprocess.Popen(
        [str(word) for word in command], env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command} exited with {process.returncode}")
    cpu = usage.ru_utime + usage.ru_stime
    return Run(time.perf_counter() - start, cpu, usage.ru_maxrss * 1024 / 1e6, output)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build", type=Path, default=Path("target/release"))
    parser.add_argument("--trials", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--trajectory-kb", type=int, default=8)
    parser.add_argument("--keep", type=Path, help="keep the generated logs here, and reuse them")


def generated(args: argparse.Namespace, scratch: Path, trials: int, rules: int = 2) -> Path:
    """A home whose `store` has that many graded trials, and whose `store.key` operates it."""
    home: Path = (args.keep or scratch) / f"{trials}-{args.trajectory_kb}-{rules}"
    if not (home / "store").exists():
        helper = args.build / "examples/audit_bench"
        run(home, helper, "generate", home / "store", trials, args.trajectory_kb * 1000, rules)
    return home


def board_id(home: Path, program: Path) -> str:
    return str(json.loads(run(home, program, "--json", "board").output)["id"])
