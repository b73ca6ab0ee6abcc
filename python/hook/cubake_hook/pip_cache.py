"""Under `--arch` and `--lazy`, pip may cache what it downloads but not what it builds."""

from __future__ import annotations

import importlib
import os
from types import ModuleType

from . import client


def patch(_commands: ModuleType) -> None:
    if not client.CHANGES_OUTPUTS:
        return
    # This holds even against `--cache-dir` and `--isolated`, which the variable does not.
    wheels = importlib.import_module("pip._internal.cache").WheelCache
    wheels.get_path_for_link = wheels.get_ephem_path_for_link
    # The launch's own spelling: it turned the whole cache off, for a pip that skips this hook.
    if os.environ.get("PIP_NO_CACHE_DIR") == "yEs":
        del os.environ["PIP_NO_CACHE_DIR"]
