"""Install the pinned C++ libraries that cubake is built with into one folder."""

from __future__ import annotations

import asyncio
import os
import sys
from typing import NoReturn

import rattler

LIBRARIES = [
    "cli11=2.7.2",
    "cryptopp=8.9.0",
    "fmt=12.2.0",
    "libcurl=8.23.0",  # For its headers. The system's own is loaded when it is needed.
    "nlohmann_json=3.12.0",
    "tomlplusplus=3.3.0",
    "zstd-static=1.5.7",
]


def install_and_exit(packages: list[str], folder: str, only: set[str] | None = None) -> NoReturn:
    """From conda-forge, with what they depend on, or with those of it that `only` names."""

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect()
        )
        chosen = [record for record in records if only is None or record.name.normalized in only]
        await rattler.install(chosen, target_prefix=folder, show_progress=False)

    asyncio.run(install())
    # rattler's threads can abort the interpreter while it shuts down.
    os._exit(0)


if __name__ == "__main__":
    # Only headers and static archives are used, so the run-time packages stay out.
    names = {library.split("=")[0] for library in LIBRARIES} | {"zstd"}
    install_and_exit(LIBRARIES, sys.argv[1], names)
