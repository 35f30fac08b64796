"""`harbor run --plugin benchproof`: when the job ends, `benchproof seal` logs its trials."""

from __future__ import annotations

import asyncio
from importlib.metadata import files
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harbor.job import Job
    from harbor.models.job.result import JobResult


def program() -> Path:
    """The one that came in this wheel, whatever is on the PATH."""
    for file in files("benchproof") or []:
        if file.name == "benchproof":
            return Path(str(file.locate()))
    raise FileNotFoundError("the benchproof program is not installed beside this plugin")


class Plugin:
    """Each argument is a flag of `benchproof seal`, and is given as `--pk NAME=VALUE`."""

    def __init__(
        self,
        benchmark: str = "harbor",
        store: str | None = None,
        key: str | None = None,
        sandbox: str = "docker",
        withhold: bool = False,
    ) -> None:
        if not isinstance(withhold, bool):
            raise TypeError("withhold is true or false")
        given = {"benchmark": benchmark, "store": store, "key": key, "sandbox": sandbox}
        self._command = [str(program()), "seal", *(["--withhold"] if withhold else [])]
        self._command += [f"--{name}={value}" for name, value in given.items() if value is not None]

    async def on_job_start(self, job: Job) -> None:
        self._job_dir = job.job_dir.absolute()

    async def on_job_end(self, job_result: JobResult) -> None:
        folders = {trial.task_id.get_local_path() for trial in job_result.trial_results}
        tasks = [f"--task={folder}" for folder in sorted(folders) if folder.is_dir()]
        sealing = await asyncio.create_subprocess_exec(*self._command, *tasks, self._job_dir)
        if await sealing.wait() != 0:
            raise RuntimeError(f"not all is logged; `benchproof seal {self._job_dir}` can go on")
