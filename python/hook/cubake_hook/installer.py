"""What the pip or uv above this build is doing, as `cubake-supply` tells it."""

from __future__ import annotations

import functools
import os
import subprocess
from typing import NamedTuple

from . import client

SUPPLY = os.path.join(client.HELPERS_FOLDER, "cubake-supply")


class Target(NamedTuple):
    package_folder: str
    python: str
    site_packages: str
    torch_folder: str
    version: str
    wanted: str
    upgrades: str
    skips_dependencies: str


@functools.cache
def find_target() -> Target | None:
    """None outside a build, and if the installer fills no environment."""
    answer = subprocess.run([SUPPLY, "target"], capture_output=True, check=False).stdout
    fields = answer.split(b"\0")[:-1]
    return Target(*map(os.fsdecode, fields)) if len(fields) == len(Target._fields) else None
