"""Gives torch's builder a toolkit that fits, at the moment when a build turns out to need one."""

from __future__ import annotations

import functools
import os
import re
import shlex
import subprocess
import sys
import traceback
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
    if _script_wants_cuda(builder):
        supply()
        return
    join = builder._join_cuda_home

    @functools.wraps(join)
    def supply_and_join(*paths: Any) -> Any:
        supply()
        return join(*paths)

    builder._join_cuda_home = supply_and_join  # type: ignore[attr-defined]


def _running_script() -> str:
    """The text of the setup.py that is running; empty if there is none."""
    files = (str(frame.f_globals.get("__file__")) for frame, _ in traceback.walk_stack(None))
    script = next((path for path in files if os.path.basename(path) == "setup.py"), None)
    if script is None:
        return ""
    with open(script, errors="replace") as file:
        return file.read()


def _script_wants_cuda(builder: ModuleType) -> bool:
    """With no GPU to build for, a toolkit would only turn a package's CPU build into a failure."""
    script = _running_script()
    if not script or not first_cuda_source():
        return False
    return bool(
        re.search(r"gencode|-arch[= ]|TORCH_CUDA_ARCH_LIST.\] *=", script)
        or os.environ.get("TORCH_CUDA_ARCH_LIST")
        or builder.torch.cuda.is_available()
    )


def _supply(builder: ModuleType, version: str) -> None:
    if client.LOOK_AHEAD_VARIABLE in os.environ:
        return  # It may start no program, and the real build will ask.
    command = [_CUBAKE, "toolkit", "--cuda", version, "--python", sys.executable]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # An isolated build has this torch only through the hook. Its headers spare a large download.
    env = {**os.environ, "PYTHONPATH": os.path.dirname(os.path.dirname(builder.torch.__file__))}
    if re.search("-allow-unsupported-compiler|-ccbin|-compiler-bindir", _running_script()):
        env["NVCC_APPEND_FLAGS"] = "-allow-unsupported-compiler"  # The package has made its choice.
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, env=env, **pipes) as process:
        assert process.stdout and process.stderr
        said = ""
        for line in process.stderr:
            client.say(said := os.fsdecode(line).strip().partition(": ")[2])
        exports = os.fsdecode(process.stdout.read())
    if process.returncode and said:
        client.note(said)
    changes = dict(word.split("=", 1) for word in shlex.split(exports) if word != "export")
    os.environ.update(changes)
    if "CUDA_HOME" in changes:
        builder.CUDA_HOME = changes["CUDA_HOME"]  # type: ignore[attr-defined]
