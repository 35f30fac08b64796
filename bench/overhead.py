#!/usr/bin/env python3
"""Time run + push + grade of a trivial task against one bare `docker run`."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

SETTINGS = """\
artifacts = ["/logs/artifacts/model.patch"]

[environment]
{image}
network_mode = "no-network"
cpus = 1
memory_mb = 512
storage_mb = 1024

[verifier]
environment_mode = "separate"

[[verifier.collect]]
command = "mkdir -p /logs/artifacts; diff -uN /dev/null /tmp/answer >/logs/artifacts/model.patch; :"
"""
SCRIPTS = {
    "environment/setup.sh": "true",
    "solution/solve.sh": "echo 42 >/tmp/answer",
    "tests/test.sh": "grep -cx +42 /logs/artifacts/model.patch >/logs/verifier/reward.txt",
}
SANDBOXES = ("docker", "builtin")
STEPS = ("run", "push", "grade")


def write_task(folder: Path, image: str | None) -> None:
    for name, script in SCRIPTS.items():
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(f"#!/bin/bash\n{script}\n")
    (folder / "instruction.md").write_text("Write 42 to /tmp/answer.\n")
    line = f"docker_image = {json.dumps(image)}" if image else ""
    (folder / "task.toml").write_text(SETTINGS.format(image=line))


def timed(command: list[str], folder: Path) -> tuple[float, str]:
    environment = os.environ | {"BENCHPROOF_HOME": str(folder / "home")}
    environment.pop("BENCHPROOF_STORE", None)
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return seconds, done.stdout


def chain(binary: str, sandbox: str, image: str, folder: Path) -> dict[str, float]:
    """Each round has a new store, since a derivation that was graded before would not run."""
    write_task(folder / "trivial", image if sandbox == "docker" else None)
    choice = ["--sandbox", sandbox]
    timed([binary, "init"], folder)
    timed([binary, "task", "add", "trivial", "--benchmark", "speed", *choice], folder)
    run, _ = timed([binary, "run", "trivial", "--agent", "oracle", "-o", "bundle", *choice], folder)
    push, _ = timed([binary, "push", "bundle"], folder)
    grade, grades = timed([binary, "grade", "--json", *choice], folder)
    if [row["reward"] for row in json.loads(grades)] != ["1"]:
        raise SystemExit(f"the reference solution did not get 1:\n{grades}")
    return {"run": run, "push": push, "grade": grade, "total": run + push + grade}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a release build of benchproof")
    parser.add_argument("image", help="a local image with bash, diff and grep")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    binary = os.path.abspath(shutil.which(args.binary) or args.binary)
    bare = ["docker", "run", "--rm", "--pull", "never", "--network", "none", args.image, "true"]

    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(args.rounds):
        for sandbox in SANDBOXES:
            with tempfile.TemporaryDirectory() as folder:
                samples["bare", "total"].append(timed(bare, Path(folder))[0])
                for step, seconds in chain(binary, sandbox, args.image, Path(folder)).items():
                    samples[sandbox, step].append(seconds)

    median = {key: statistics.median(times) for key, times in samples.items()}
    floor = median["bare", "total"]
    print(f"Medians of {args.rounds} rounds, at a load average of {os.getloadavg()[0]:.1f}")
    print(f"bare docker run  {floor:.3f} s")
    for sandbox in SANDBOXES:
        steps = " + ".join(f"{step} {median[sandbox, step]:.3f}" for step in STEPS)
        total = median[sandbox, "total"]
        print(f"{sandbox:16} {total:.3f} s, {total / floor:.2f} times ({steps})")


if __name__ == "__main__":
    main()
