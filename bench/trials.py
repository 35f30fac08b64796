"""What the benchmarks of sandboxes share: a small task, and commands that are measured."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Done:
    seconds: float
    peak_mb: float
    output: str


def find(program: str) -> str:
    return os.path.abspath(shutil.which(program) or program)


def measure(command: list[str], folder: Path) -> Done:
    """Runs it with a home of its own in `folder`, and exits if it fails."""
    environment = os.environ | {"BENCHPROOF_HOME": str(folder / "home")}
    environment.pop("BENCHPROOF_STORE", None)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(f"{' '.join(command)} failed:\n{errors.read()}")
        return Done(seconds, usage.ru_maxrss * 1024 / 1e6, out.read())


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"#!/bin/bash\n{text}\n" if name.endswith(".sh") else text)


def write_container_task(folder: Path, image: str) -> None:
    write_files(
        folder,
        {
            "task.toml": f"[environment]\ndocker_image = {json.dumps(image)}\n",
            "instruction.md": "Write 42 to /opt/answer.\n",
            "environment/.keep": "",
            "solution/solve.sh": "echo 42 >/opt/answer",
            "tests/test.sh": "cat /opt/answer | grep -cx 42 >/logs/verifier/reward.txt",
        },
    )


def load_image(binary: str, image: str, folder: Path) -> None:
    """From Docker into the built-in sandbox."""
    measure(["docker", "save", "--output", "image.tar", image], folder)
    measure([binary, "image", "load", "image.tar", "--sandbox", "builtin"], folder)
    (folder / "image.tar").unlink()


def trial(binary: str, run: list[str], choice: list[str], folder: Path) -> dict[str, Done]:
    """Runs, pushes and grades. The reward must be 1."""
    steps = {
        "run": measure([binary, "run", *run, "-o", "bundle", *choice], folder),
        "push": measure([binary, "push", "bundle"], folder),
        "grade": measure([binary, "grade", "--json", *choice], folder),
    }
    if [row["reward"] for row in json.loads(steps["grade"].output)] != ["1"]:
        raise SystemExit(f"the answer did not get 1:\n{steps['grade'].output}")
    (folder / "bundle").unlink()
    return steps


def fresh_trial(binary: str, choice: list[str], folder: Path) -> dict[str, float]:
    """Of `folder/task`, in a new store, since a derivation that was graded before would not run."""
    shutil.rmtree(folder / "home/store", ignore_errors=True)
    measure([binary, "init"], folder)
    measure([binary, "task", "add", "task", "--benchmark", "speed", *choice], folder)
    # What `task add` has written would otherwise be flushed during the trial.
    os.sync()
    steps = trial(binary, ["task", "--agent", "oracle"], choice, folder)
    seconds = {step: done.seconds for step, done in steps.items()}
    return seconds | {"total": sum(seconds.values())}


def disk_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
