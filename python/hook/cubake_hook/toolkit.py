"""Gives torch's builder a toolkit that fits, at the moment when a build turns out to need one."""

from __future__ import annotations

import functools
import os
import shlex
import subprocess
import sys
from types import ModuleType
from typing import Any

from . import client
from .unbuilt_cuda import first_cuda_source

_CUBAKE = os.path.join(os.path.dirname(os.path.dirname(client.HELPERS_FOLDER)), "bin", "cubake")


def patch(builder: ModuleType) -> None:
    version = builder.torch.version.cuda
    if not version:
        return

    @functools.cache
    def supply() -> None:
        _supply(builder, version)

    # A package's script reads CUDA_HOME as soon as it has imported the builder.
    if _is_package_script() and first_cuda_source():
        supply()
        return
    join = builder._join_cuda_home

    @functools.wraps(join)
    def supply_and_join(*paths: Any) -> Any:
        supply()
        return join(*paths)

    builder._join_cuda_home = supply_and_join  # type: ignore[attr-defined]


def _is_package_script() -> bool:
    """Every way to run it, through a build backend too, gives it this name."""
    return os.path.basename(sys.argv[0]) == "setup.py" if sys.argv else False


def _supply(builder: ModuleType, version: str) -> None:
    if client.LOOK_AHEAD_VARIABLE in os.environ:
        return  # It may start no program, and the real build will ask.
    command = [_CUBAKE, "toolkit", "--cuda", version, "--python", sys.executable]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **pipes) as process:
        assert process.stdout and process.stderr
        for line in process.stderr:
            client.say(os.fsdecode(line).strip().partition(": ")[2])
        exports = os.fsdecode(process.stdout.read())
    changes = dict(word.split("=", 1) for word in shlex.split(exports) if word != "export")
    os.environ.update(changes)
    if "CUDA_HOME" in changes:
        builder.CUDA_HOME = changes["CUDA_HOME"]  # type: ignore[attr-defined]
