#!/usr/bin/env python3
"""Time run + push + grade of a trivial task against one bare `docker run`."""

import argparse
import json
import os
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from trials import find, fresh_trial, load_image, measure, write_files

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
FILES = {
    "instruction.md": "Write 42 to /tmp/answer.\n",
    "environment/setup.sh": "true",
    "solution/solve.sh": "echo 42 >/tmp/answer",
    "tests/test.sh": "grep -cx +42 /logs/artifacts/model.patch >/logs/verifier/reward.txt",
}
CHOICES = {
    "docker": ["--sandbox", "docker"],
    "image": ["--sandbox", "builtin", "--files", "image"],
    "host": ["--sandbox", "builtin", "--files", "host"],
}
STEPS = ("run", "push", "grade")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a release build of benchproof")
    parser.add_argument("image", help="a local image with bash, diff and grep")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    binary = find(args.binary)
    bare = ["docker", "run", "--rm", "--pull", "never", "--network", "none", args.image, "true"]

    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        load_image(binary, args.image, folder)
        for _ in range(args.rounds):
            for sandbox, choice in CHOICES.items():
                line = "" if sandbox == "host" else f"docker_image = {json.dumps(args.image)}"
                write_files(folder / "task", FILES | {"task.toml": SETTINGS.format(image=line)})
                for step, seconds in fresh_trial(binary, choice, folder).items():
                    samples[sandbox, step].append(seconds)
                samples["bare", "total"].append(measure(bare, folder).seconds)

    median = {key: statistics.median(times) for key, times in samples.items()}
    floor = median["bare", "total"]
    print(f"Medians of {args.rounds} rounds, at a load average of {os.getloadavg()[0]:.1f}")
    print(f"bare docker run  {floor:.3f} s")
    for sandbox in CHOICES:
        steps = " + ".join(f"{step} {median[sandbox, step]:.3f}" for step in STEPS)
        total = median[sandbox, "total"]
        print(f"{sandbox:16} {total:.3f} s, {total / floor:.2f} times ({steps})")


if __name__ == "__main__":
    main()
