"""Installs nvcc from conda-forge: from_conda_forge.py FOLDER PACKAGE...

rattler checks each package against the hash that the channel lists.
"""

import asyncio
import os
import sys

import rattler


async def install(folder: str, *wanted: str) -> None:
    records = await rattler.solve(
        ["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect()
    )
    # Only NVIDIA's parts, so that no host compiler or C library comes with them.
    chosen = [
        record
        for record in records
        if record.name.normalized.startswith(("cuda-", "libcu", "libnv"))
    ]
    await rattler.install(chosen, target_prefix=folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
    # rattler's threads can abort the interpreter while it shuts down.
    os._exit(0)
