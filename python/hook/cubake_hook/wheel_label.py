"""Puts into a wheel of setuptools that it was built with `--arch` or `--lazy`, for the doctor."""

from __future__ import annotations

import functools
import json
import os
from types import ModuleType
from typing import Any

from . import client
from .expiry import may_be_changed


def patch(module: ModuleType) -> None:
    if not client.CHANGES_OUTPUTS:
        return
    write = module.bdist_wheel.write_wheelfile

    @functools.wraps(write)
    def write_with_label(command: Any, dist_info: Any, *others: Any, **options: Any) -> Any:
        if any(map(may_be_changed, command.distribution.ext_modules or ())):
            label = {"version": 1, "arch": client.ARCH, "lazy": client.IS_LAZY}
            with open(os.path.join(dist_info, "cubake.json"), "w") as file:
                json.dump(label, file)
        return write(command, dist_info, *others, **options)

    module.bdist_wheel.write_wheelfile = write_with_label
