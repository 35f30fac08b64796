#!/usr/bin/env python3
"""Measure tasks that are graded on their container's state, and the images that they run in."""

import argparse
import gzip
import json
import os
import shlex
import statistics
import tarfile
import tempfile
from pathlib import Path

from trials import (
    disk_bytes,
    find,
    fresh_trial,
    load_image,
    measure,
    trial,
    write_container_task,
    write_files,
)

DOCKER = ["--sandbox", "docker"]
CHOICES = {"docker": DOCKER, "builtin": ["--sandbox", "builtin", "--files", "image"]}
ROUNDS = 3
MANY_FILES = (
    'python3 -c \'import os; [(os.makedirs(f"{folder}/{{n // 100}}", exist_ok=True),'
    ' open(f"{folder}/{{n // 100}}/{{n}}", "w").write(str(n))) for n in range({count})]\''
)
# The same random bytes each time, with `extra` megabytes more in the middle, which shift the rest.
LARGE_FILE = (
    'python3 -c \'import os, random; random.seed(1); out = open("/opt/large", "wb");'
    " [out.write(random.randbytes(10**6) + os.urandom({extra} * 10**6 * (n == 1000)))"
    " for n in range(2000)]; out.close()'"
)


def against_harbor(args: argparse.Namespace, folder: Path) -> None:
    write_container_task(folder / "task", args.image)
    load_image(args.binary, args.image, folder)
    times: dict[str, list[float]] = {"harbor": [], "docker": [], "builtin": []}
    for turn in range(ROUNDS):
        job = ["run", "-p", "task", "-a", "oracle", "-o", f"jobs{turn}", "-q"]
        times["harbor"].append(measure([*shlex.split(args.harbor), *job], folder).seconds)
        rewards = [path.read_text() for path in folder.glob(f"jobs{turn}/**/reward.txt")]
        if rewards != ["1\n"]:
            raise SystemExit(f"Harbor's rewards are {rewards}")
        for name, choice in CHOICES.items():
            times[name].append(fresh_trial(args.binary, choice, folder)["total"])
    floor = statistics.median(times["harbor"])
    for name, seconds in times.items():
        median = statistics.median(seconds)
        print(f"a trial, {name}: {median:.2f} s, {median / floor:.3f} of Harbor's time")


def evaluation(args: argparse.Namespace, folder: Path) -> None:
    write_container_task(folder / "task", args.image)
    load_image(args.binary, args.image, folder)
    job = ["run", "-p", "task", "-a", "oracle", "-k", "20", "-n", "2", "-o", "jobs", "-q"]
    floor = measure([*shlex.split(args.harbor), *job], folder).seconds
    if [path.read_text() for path in folder.glob("jobs/**/reward.txt")] != ["1\n"] * 20:
        raise SystemExit("Harbor did not give 1 twenty times")
    print(f"20 trials, harbor: {floor:.1f} s")
    for name, choice in CHOICES.items():
        job = ["eval", "task", "--agent", "oracle", "-k", "20", "--workers", "2", "-o", name]
        done = measure([args.binary, *job, "--json", *choice], folder)
        if [row["reward_sum"] for row in json.loads(done.output)["rows"]] != ["20"]:
            raise SystemExit(f"the board is not as expected:\n{done.output}")
        print(f"20 trials, {name}: {done.seconds:.1f} s, {done.seconds / floor:.3f} of that")


def capture(args: argparse.Namespace, folder: Path) -> None:
    larger = "localhost/benchproof-bench:larger"
    filling = MANY_FILES.format(folder="/opt/filling", count=100_000)
    write_files(folder, {"larger/Dockerfile": f"FROM {args.image}\nRUN {filling}\n"})
    measure(["docker", "build", "--tag", larger, "larger"], folder)
    measure([args.binary, "init"], folder)
    for image in (args.image, larger):
        write_container_task(folder / "task", image)
        load_image(args.binary, image, folder)
        for name, choice in CHOICES.items():
            # An image is unpacked and listed once, which is not what is measured.
            measure([args.binary, "run", "task", "--agent", "nop", "-o", "bundle", *choice], folder)
            os.sync()
            for count in (1, 1000, 10_000):
                agent = [
                    "--agent",
                    "command",
                    "--command",
                    MANY_FILES.format(folder="/opt/new", count=count),
                ]
                run = [args.binary, "run", "task", *agent, "-o", "bundle", *choice]
                seconds = min(measure(run, folder).seconds for _ in range(ROUNDS))
                print(f"`run` in {image}, {name}, {count} new files: {seconds:.2f} s")
    measure(["docker", "rmi", larger], folder)


def large_artifact(args: argparse.Namespace, folder: Path) -> None:
    write_container_task(folder / "task", args.image)
    settings = (folder / "task/task.toml").read_text()
    separate = '[verifier]\nenvironment_mode = "separate"\n'
    test = "stat -c %s /opt/large | grep -cx '200[01]000000' >/logs/verifier/reward.txt"
    files = {
        "task.toml": f'artifacts = ["/opt/large"]\n{settings}{separate}',
        "tests/test.sh": test,
    }
    write_files(folder / "task", files)
    measure([args.binary, "init"], folder)
    add = ["task", "add", "task", "--benchmark", "speed", "--skip-self-check", *DOCKER]
    measure([args.binary, *add], folder)
    for extra in (0, 1):
        before = disk_bytes(folder / "home/store")
        run = ["task", "--agent", "command", "--command", LARGE_FILE.format(extra=extra)]
        for step, done in trial(args.binary, run, DOCKER, folder).items():
            print(f"{2000 + extra} MB, {step}: {done.seconds:.1f} s, {done.peak_mb:.0f} MB")
        print(f"the store grew by {(disk_bytes(folder / 'home/store') - before) / 1e6:.1f} MB")


def shared_images(args: argparse.Namespace, folder: Path) -> None:
    measure([args.binary, "init"], folder)
    for number, image in enumerate(args.images):
        write_container_task(folder / f"tasks/{number}", image)
    add = ["task", "add", "tasks", "--benchmark", "space", "--skip-self-check", *DOCKER]
    measure([args.binary, *add], folder)
    measure([args.binary, "image", "share", "--with-secrets", *DOCKER], folder)
    measure([args.binary, "store", "pack"], folder)
    stored = disk_bytes(folder / "home/store/images")
    measure(["docker", "save", "--output", "images.tar", *args.images], folder)
    with tarfile.open(folder / "images.tar") as saved:

        def read(name: str) -> bytes:
            member = saved.extractfile(name)
            return member.read() if member else b""

        sizes = {}
        for entry in json.loads(read("manifest.json")):
            digests = json.loads(read(entry["Config"]))["rootfs"]["diff_ids"]
            for digest, name in zip(digests, entry["Layers"], strict=True):
                if digest not in sizes:
                    sizes[digest] = len(gzip.compress(read(name), compresslevel=6))
    floor = sum(sizes.values())
    print(f"{len(args.images)} images: {len(sizes)} layers of {floor / 1e6:.1f} MB under gzip")
    print(f"in the store: {stored / 1e6:.1f} MB, {stored / floor:.2f} of that")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=find, help="a release build of benchproof")
    parts = parser.add_subparsers(required=True)
    timed = {
        "trial": against_harbor,
        "eval": evaluation,
        "capture": capture,
        "large": large_artifact,
    }
    for name, part in timed.items():
        command = parts.add_parser(name)
        command.add_argument("image", help="a local image with bash and python3")
        command.add_argument("--harbor", default="harbor", help="Harbor's command")
        command.set_defaults(part=part)
    command = parts.add_parser("images")
    command.add_argument("images", nargs="+", help="local images on one base")
    command.set_defaults(part=shared_images)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        args.part(args, Path(folder))
    print(f"at a load average of {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
