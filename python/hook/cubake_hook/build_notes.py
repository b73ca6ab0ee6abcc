"""Notes which torch each package is built for. `src/supply/stale_builds.h` reads the notes."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
from types import ModuleType
from typing import Any

from . import IS_SECOND_RUN, NOTES, failures
from .installer import find_target

NAME_VARIABLE = "_CUBAKE_PACKAGE"


def version_in(folder: str) -> str:
    with open(os.path.join(folder, "torch", "version.py")) as file:
        return str(re.findall(r"__version__ = ['\"]([^'\"]+)", file.read())[0])


def folder_of_own_torch() -> str:
    """The entry of `sys.path` that has one; empty if there is none."""
    return next((path for path in sys.path if os.path.isfile(f"{path}/torch/version.py")), "")


def add(torch_version: str, package: str = "") -> None:
    from .package_files import read_package

    target = find_target()
    if target is not None:
        name = package or read_package(target.package_folder).name or os.getenv(NAME_VARIABLE, "")
        with contextlib.suppress(OSError), open(NOTES, "ab") as file:
            file.write(os.fsencode(f"{name}\0{torch_version}\0"))


def add_own_torch(mark: str = "") -> None:
    """The mark "?" says that it was only there to be found. Any other note counts for more."""
    with contextlib.suppress(OSError, IndexError):
        if folder := folder_of_own_torch():
            add(mark + version_in(folder))


def patch(module: ModuleType) -> None:
    run_command = module.Distribution.run_command

    @functools.wraps(run_command)
    def note_and_run(distribution: Any, command: str) -> Any:
        # A setup.py tells its name and its requirements only now.
        name = distribution.get_name()
        target_torch = sys.modules.get(f"{__package__}.target_torch")
        if target_torch:
            target_torch.learn(name, getattr(distribution, "install_requires", None) or ())
        if version := getattr(sys.modules.get("torch"), "__version__", None):
            add(str(version), name)
            if command == "build_ext" and (target_torch or IS_SECOND_RUN):
                _forget_old_objects(distribution.get_command_obj(command))
        elif NAME_VARIABLE not in os.environ and find_target() is not None:
            os.environ[NAME_VARIABLE] = name  # For the programs that it starts, such as CMake.
            if failures.is_isolated_build():
                add_own_torch("?")
        return run_command(distribution, command)

    if NOTES:
        module.Distribution.run_command = note_and_run


def _forget_old_objects(build_ext: Any) -> None:
    """Another torch may have had the same path, and uv gives its headers old dates."""
    build_ext.ensure_finalized()
    build_ext.force = True
    with contextlib.suppress(OSError):
        os.unlink(os.path.join(build_ext.build_temp, ".ninja_log"))
