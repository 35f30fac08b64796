#!/usr/bin/env python3
"""Times `verify` against its floor, on generated logs.

cargo build --release --bins --example audit_bench && bench/audit.py
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from logs import add_options, generated, run


def measure(args: argparse.Namespace, scratch: Path, trials: int) -> dict[str, float]:
    """The least time of each kind over the rounds, and the most memory."""
    benchproof, helper = args.build / "benchproof", args.build / "examples/audit_bench"
    work = generated(args, scratch, trials)
    store, public = work / "store", work / "public"
    published = run(work, benchproof, "--json", "--key", f"{store}.key", "publish", public)
    trust, board = (json.loads(published.output)[field] for field in ("trust", "board"))

    seconds: dict[str, list[float]] = {}
    peaks: dict[str, float] = {}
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
            peaks[f"{name}_mb"] = max(peaks.get(f"{name}_mb", 0), audit.peak_mb)
    least = {name: min(times) for name, times in seconds.items()}
    return least | peaks | {"ratio": least["verify"] / least["floor"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    rows = []
    for trials in args.trials:
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(measure(args, Path(scratch), trials))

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
        ("verify_mb", "Peak memory of `verify`", "{:.0f} MB"),
        ("store_mb", "Of the store", "{:.0f} MB"),
        ("rescore_mb", "With `--rescore`", "{:.0f} MB"),
        ("incremental_mb", "With `--incremental`", "{:.0f} MB"),
    ]:
        print(f"| {title} |", " | ".join(form.format(row[key]) for row in rows), "|")
    growth = rows[-1]["verify"] / rows[0]["verify"]
    print(f"\n{args.trials[-1] / args.trials[0]:g} times the trials: {growth:.1f} times the time")
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
