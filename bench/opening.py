#!/usr/bin/env python3
"""Times what has to open a long log: a hub's start, `key list`, `log -n 1` and `board`.

cargo build --release --bins --example audit_bench && bench/opening.py [--beside OLDER_BINARY]
"""

import argparse
import http.client
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from logs import add_options, board_id, generated, run


def command(program: Path, words: str, home: Path) -> float:
    return run(home, program, *words.split()).seconds


def hub_start(program: Path, home: Path) -> float:
    """Until it has answered with a proof from the middle of its log."""
    serve = [str(program), "serve", "--listen", "127.0.0.1:0", "--accept-clock"]
    environment = os.environ | {"BENCHPROOF_HOME": str(home)}
    size = int((home / "store/log/checkpoint").read_text().splitlines()[1])
    start = time.perf_counter()
    with subprocess.Popen(
        serve, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as hub:
        try:
            assert hub.stdout
            connection = http.client.HTTPConnection(hub.stdout.readline().split("//")[-1].strip())
            connection.request("GET", f"/v1/proofs/{size // 2}?size={size}")
            assert connection.getresponse().status == http.HTTPStatus.OK
            seconds = time.perf_counter() - start
            connection.close()
            return seconds
        finally:
            hub.terminate()


def quickest(rounds: int, timings: list[Callable[[], float]]) -> list[float]:
    """They take turns, so that a slow moment of the machine is shared."""
    taken = [[timing() for timing in timings] for _ in range(rounds)]
    return [min(column) for column in zip(*taken, strict=True)]


def beside_older(args: argparse.Namespace, scratch: Path) -> None:
    """On a log under the first rules, which both read. Each has its own index."""
    ours, theirs = generated(args, scratch, args.trials[0], rules=1), scratch / "older"
    shutil.copytree(ours, theirs, ignore=shutil.ignore_patterns("index.*"))
    both = [(args.build / "benchproof", ours), (args.beside, theirs)]
    assert len({board_id(home, program) for program, home in both}) == 1
    for words in ["board", "key list"]:
        timings = [partial(command, program, words, home) for program, home in both]
        new, old = quickest(args.rounds, list(timings))
        print(f"`{words}`: {new:.3f} s against {old:.3f} s, which is {new / old:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--beside", type=Path, help="also time this binary, at the first size")
    args = parser.parse_args()
    program = args.build / "benchproof"

    with tempfile.TemporaryDirectory() as scratch:
        homes = [generated(args, Path(scratch), trials) for trials in args.trials]
        print("| Graded trials |", " | ".join(f"{it:,}" for it in args.trials), "| Growth |")
        works = {"A hub's start": partial(hub_start, program)}
        works |= {
            f"`{it}`": partial(command, program, it) for it in ["key list", "log -n 1", "board"]
        }
        for title, work in works.items():
            times = quickest(args.rounds, [partial(work, home) for home in homes])
            cells = " | ".join(f"{seconds * 1000:.0f} ms" for seconds in times)
            print(f"| {title} | {cells} | {times[-1] / times[0]:.1f} |")
        if args.beside:
            beside_older(args, Path(scratch))
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
