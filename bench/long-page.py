#!/usr/bin/env python3
"""Times a run's page with a 5 MB trajectory in headless Chromium, against that JSON as plain text.

usage: long-page.py BENCHPROOF TRAJECTORY.json    (its steps are repeated up to 5 MB; needs Playwright)
"""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

SIZE = 5_000_000
ROUNDS = 5
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def write_trial(source: Path, trial: Path) -> tuple[Path, int]:
    """Returns the trajectory, and how many steps it has."""
    trajectory = json.loads(source.read_bytes())
    steps: list[object] = []
    size = 0
    for step in itertools.cycle(trajectory["steps"]):
        if size >= SIZE:
            break
        steps.append(step | {"step_id": len(steps) + 1})
        size += len(json.dumps(step))
    path = trial / "agent/trajectory.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(trajectory | {"steps": steps}))
    result = {
        "task_name": "long",
        "trial_name": trial.name,
        "agent_info": {"name": "agent"},
        "verifier_result": {"rewards": {"reward": 1}},
    }
    (trial / "result.json").write_text(json.dumps(result))
    return path, len(steps)


def seconds_to_open(browser: Browser, url: str, steps: int) -> float:
    page = browser.new_page()
    began = time.perf_counter()
    page.goto(url)
    page.evaluate(PAINTED)
    took = time.perf_counter() - began
    if page.locator(".step").count() != steps:
        sys.exit(f"{url} does not show {steps} steps")
    page.close()
    return took


def main(benchproof: str, source: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        work = Path(scratch)
        os.environ["BENCHPROOF_HOME"] = f"{work}/home"
        trajectory, steps = write_trial(Path(source), work / "job/long__1")
        plain = Path(shutil.copy(trajectory, work / "plain.txt"))
        for args in (
            ["init"],
            ["import", f"{work}/job", "--benchmark=b"],
            ["site", f"{work}/site"],
        ):
            subprocess.run([benchproof, *args], check=True, stdout=subprocess.DEVNULL)
        [page] = (work / "site/runs").glob("*-0.html")
        print(
            f"{plain.stat().st_size:,} bytes, {steps} steps; the page has {page.stat().st_size:,}"
        )

        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        serve = [benchproof, "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as hub:
            try:
                address = hub.stdout.readline().decode().split()[-1] if hub.stdout else ""
                # The hub would keep a page that it has rendered, so only its first answer is timed.
                seconds_to_open(browser, f"{address}/log.html", 0)
                live = seconds_to_open(browser, f"{address}/runs/{page.name}", steps)
            finally:
                hub.terminate()
        floor, static = (
            statistics.median(seconds_to_open(browser, file.as_uri(), shown) for _ in range(ROUNDS))
            for file, shown in ((plain, 0), (page, steps))
        )
        for name, took in (("plain text", floor), ("from a folder", static), ("from a hub", live)):
            print(f"{name:14} {took:.2f} s  {took / floor:.2f} times")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
