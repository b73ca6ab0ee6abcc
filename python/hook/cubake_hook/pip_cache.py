"""Under `--arch` and `--lazy`, and on a second run, pip caches only what it downloads."""

from __future__ import annotations

import importlib
import os
from types import ModuleType

from . import IS_SECOND_RUN, client


def patch(_commands: ModuleType) -> None:
    if not client.CHANGES_OUTPUTS and not IS_SECOND_RUN:
        return
    # This holds even against `--cache-dir` and `--isolated`, which the variable does not.
    wheels = importlib.import_module("pip._internal.cache").WheelCache
    wheels.get_path_for_link = wheels.get_ephem_path_for_link
    if IS_SECOND_RUN:
        wheels.get_cache_entry = lambda *_, **__: None
    # The launch's own spelling: it turned the whole cache off, for a pip that skips this hook.
    if os.environ.get("PIP_NO_CACHE_DIR") == "yEs":
        del os.environ["PIP_NO_CACHE_DIR"]
