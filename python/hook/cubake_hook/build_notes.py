"""Notes which torch each package is built for. `src/supply/stale_builds.h` reads the notes."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from types import ModuleType
from typing import Any

_NOTES = os.environ.get("_CUBAKE_BUILD_NOTES", "")
IS_SECOND_RUN = "_CUBAKE_SECOND_RUN" in os.environ


def add(package: str, torch_version: str) -> None:
    with contextlib.suppress(OSError), open(_NOTES, "ab") as file:
        file.write(os.fsencode(f"{package}\0{torch_version}\0"))


def patch(module: ModuleType) -> None:
    run_command = module.Distribution.run_command

    @functools.wraps(run_command)
    def note_and_run(distribution: Any, command: str) -> Any:
        # A setup.py tells its name and its requirements only now.
        target_torch = sys.modules.get(f"{__package__}.target_torch")
        if target_torch:
            requirements = getattr(distribution, "install_requires", None) or ()
            target_torch.check_requirements(distribution.get_name(), requirements)
        if version := getattr(sys.modules.get("torch"), "__version__", None):
            add(distribution.get_name(), str(version))
            if command == "build_ext" and (target_torch or IS_SECOND_RUN):
                _forget_old_objects(distribution.get_command_obj(command))
        return run_command(distribution, command)

    module.Distribution.run_command = note_and_run


def _forget_old_objects(build_ext: Any) -> None:
    """Another torch may have had the same path, and uv gives its headers old dates."""
    build_ext.ensure_finalized()
    build_ext.force = True
    with contextlib.suppress(OSError):
        os.unlink(os.path.join(build_ext.build_temp, ".ninja_log"))
