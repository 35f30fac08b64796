#!/usr/bin/env python3
"""Times `import` of job folders against reading and parsing them in Python, and checks the board
against that independent count.

cargo build --release && bench/import.py JOBS
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from typing import Any

# For each agent and model, each task's finishing times and rewards.
Trials = dict[tuple[str, str | None], dict[str, list[tuple[str, Fraction | None]]]]


def read_trials(jobs: Path) -> Trials:
    trials: Trials = defaultdict(lambda: defaultdict(list))
    for path in jobs.glob("*/*/result.json"):
        result = json.loads(path.read_bytes())
        json.loads((path.parent / "agent/trajectory.json").read_bytes())
        agent = result["agent_info"]
        reward = ((result["verifier_result"] or {}).get("rewards") or {}).get("reward")
        trials[agent["name"], (agent["model_info"] or {}).get("name")][result["task_name"]].append(
            (result["finished_at"], None if reward is None else Fraction(str(reward)))
        )
    return trials


def check(trials: Trials, rows: list[dict[str, Any]], window: int | None) -> None:
    assert len(rows) == len(trials)
    for row in rows:
        samples: list[Fraction] = []
        errors = 0
        for runs in trials[row["agent"], row["model"]].values():
            rewards = [it for _, it in sorted(runs, key=lambda run: run[0]) if it is not None]
            errors += len(runs) - len(rewards)
            samples += rewards[-window:] if window else rewards
        iq = round(150 * sum(samples, Fraction()) / len(samples), 6) if samples else None
        found = (row["iq"] and Fraction(row["iq"]), row["samples"], row["errors"])
        assert found == (iq, len(samples), errors), (row, iq, len(samples), errors)
        print(f"window {window or 'all'}: IQ {row['iq']}, {len(samples)} samples, {errors} errors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", type=Path, help="a folder of Harbor jobs")
    parser.add_argument("--benchproof", type=Path, default=Path("target/release/benchproof"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-agent-logs", action="store_true")
    args = parser.parse_args()

    def benchproof(home: str, *words: str | Path) -> Any:
        environment = os.environ | {"BENCHPROOF_HOME": home}
        environment.pop("BENCHPROOF_STORE", None)
        command = [args.benchproof, "--json", *words]
        done = subprocess.run(command, env=environment, check=True, capture_output=True)
        return json.loads(done.stdout)

    flags = ["--no-agent-logs"] if args.no_agent_logs else []
    for _ in range(args.rounds):
        with tempfile.TemporaryDirectory() as home:
            benchproof(home, "init")
            start, cpu = time.perf_counter(), sum(os.times()[2:4])
            added = benchproof(home, "import", args.jobs, "--benchmark", "b", *flags)["added"]
            middle, cpu = time.perf_counter(), sum(os.times()[2:4]) - cpu
            trials = read_trials(args.jobs)
            ours, floor = middle - start, time.perf_counter() - middle
            print(
                f"{added} trials: import {ours:.2f} s ({cpu:.2f} s of CPU), Python {floor:.2f} s, "
                f"ratio {ours / floor:.1f}, load {os.getloadavg()[0]:.1f}"
            )
            for window in (3, None):
                policy = Path(home, "policy.toml")
                policy.write_text(f"tier = 'reported'\nwindow = '{window or 'all'}'\n")
                check(trials, benchproof(home, "board", "--policy", policy)["rows"], window)


if __name__ == "__main__":
    main()
