"""Installs conda-forge packages for a Linux sandbox. Usage: FOLDER PREFIX PLATFORM AS_OF SPEC..."""

import asyncio
import os
import sys
from datetime import datetime

import rattler


async def main(folder: str, prefix: str, platform: str, as_of: str, *specs: str) -> None:
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    channel = rattler.Channel("conda-forge", rattler.ChannelConfig(mirror) if mirror else None)
    # The sandbox's, and not this machine's.
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}.items()
    ]
    records = await rattler.solve(
        [channel],
        specs,
        platforms=[platform, "noarch"],
        virtual_packages=system,
        exclude_newer=datetime.fromisoformat(as_of),
    )
    await rattler.install(
        records,
        folder,
        platform=rattler.Subdir(platform),
        alternative_target_prefix=prefix,
        execute_link_scripts=False,
        show_progress=False,
    )


asyncio.run(main(*sys.argv[1:]))
# One of rattler's threads can crash the interpreter while it shuts down in the usual way.
os._exit(0)
