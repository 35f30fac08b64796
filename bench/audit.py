#!/usr/bin/env python3
"""Times `verify` against its floor, and `board`, on generated logs.

cargo build --release --bins --example audit_bench && bench/audit.py
"""

import argparse
import json
import os
import subprocess
import tempfile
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


def measure(args: argparse.Namespace, work: Path, scratch: Path, trials: int) -> dict[str, float]:
    """The least time of each kind over the rounds, and the most memory."""
    benchproof, helper = args.build / "benchproof", args.build / "examples/audit_bench"
    store, public = work / "store", work / "public"
    if not store.exists():
        run(work, helper, "generate", store, trials, args.trajectory_kb * 1000)
    published = run(work, benchproof, "--json", "--key", f"{store}.key", "publish", public)
    trust, board = (json.loads(published.output)[field] for field in ("trust", "board"))
    run(work, benchproof, "board")

    seconds: dict[str, list[float]] = {}
    peak_mb = 0.0
    for number in range(args.rounds):
        floor = float(run(work, helper, "floor", public).output)
        seconds.setdefault("floor", []).append(floor)
        for name, target, *flags in [
            ("verify", public),
            ("incremental", public, "--incremental"),
            ("store", store),
            ("rescore", public, "--rescore"),
        ]:
            auditor = scratch / f"auditor-{number}"
            audit = run(
                auditor,
                benchproof,
                "--json",
                "verify",
                str(target),
                "--trust",
                trust,
                *map(str, flags),
            )
            assert json.loads(audit.output)["board"] == board
            seconds.setdefault(str(name), []).append(audit.seconds)
            seconds.setdefault(f"{name}_cpu", []).append(audit.cpu)
            peak_mb = max(peak_mb, audit.peak_mb)
        derived = run(work, benchproof, "board")
        seconds.setdefault("board", []).append(derived.seconds)
        seconds.setdefault("board_cpu", []).append(derived.cpu)
    least = {name: min(times) for name, times in seconds.items()}
    return least | {"peak_mb": peak_mb, "ratio": least["verify"] / least["floor"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("target/release"))
    parser.add_argument("--trials", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--trajectory-kb", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="keep the generated logs here, and reuse them")
    args = parser.parse_args()

    rows = []
    for trials in args.trials:
        with tempfile.TemporaryDirectory() as scratch:
            work = (args.keep or Path(scratch)) / f"{trials}-{args.trajectory_kb}"
            rows.append(measure(args, work, Path(scratch), trials))

    print("| Graded trials |", " | ".join(f"{trials:,}" for trials in args.trials), "|")
    print("|---" * (len(rows) + 1) + "|")
    for key, title, form in [
        ("floor", "The floor", "{:.2f} s"),
        ("verify", "`verify` of the public copy", "{:.2f} s"),
        ("verify_cpu", "The same, in CPU time", "{:.2f} s"),
        ("ratio", "`verify` over the floor", "{:.2f}"),
        ("store", "`verify` of the store", "{:.2f} s"),
        ("rescore", "`verify --rescore`", "{:.2f} s"),
        ("incremental", "`verify --incremental`, with nothing new", "{:.2f} s"),
        ("peak_mb", "Peak memory of any of those", "{:.0f} MB"),
        ("board", "`board`, with a current index", "{:.2f} s"),
        ("board_cpu", "The same, in CPU time", "{:.2f} s"),
    ]:
        print(f"| {title} |", " | ".join(form.format(row[key]) for row in rows), "|")
    growth = rows[-1]["verify"] / rows[0]["verify"]
    print(f"\n{args.trials[-1] / args.trials[0]:g} times the trials: {growth:.1f} times the time")
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
