"""Puts into a wheel of setuptools that it was built with `--arch` or `--lazy`."""

from __future__ import annotations

import functools
import json
import mmap
import os
from pathlib import Path
from types import ModuleType
from typing import Any

from . import client
from .expiry import may_be_changed


def _is_lazy(library: Path) -> bool:
    if not library.is_file() or library.stat().st_size == 0:
        return False
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        # The name of the recipes' section. The names of sections lie at the end of the file.
        return content.rfind(b"cubake_lazy\0") >= 0


def patch(module: ModuleType) -> None:
    if not client.CHANGES_OUTPUTS:
        return
    write = module.bdist_wheel.write_wheelfile

    @functools.wraps(write)
    def write_with_label(command: Any, dist_info: Any, *others: Any, **options: Any) -> Any:
        extensions = command.distribution.ext_modules or ()
        arch = client.ARCH if any(map(may_be_changed, extensions)) else ""
        is_lazy = client.IS_LAZY and any(map(_is_lazy, Path(dist_info).parent.rglob("*.so*")))
        if arch or is_lazy:
            label = {"version": 1, "arch": arch, "lazy": is_lazy}
            with open(os.path.join(dist_info, "cubake.json"), "w") as file:
                json.dump(label, file)
        return write(command, dist_info, *others, **options)

    module.bdist_wheel.write_wheelfile = write_with_label
