"""Tells the user when a package with CUDA sources quietly builds none of them."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import re
import sys
from types import ModuleType
from typing import Any

from . import client

_BUILD_COMMANDS = ("build", "build_ext", "build_py", "editable_wheel")
_NOT_SOURCES = ("build", "dist", "site-packages", "node_modules")
_MOST_FOLDERS = 2000
_NOT_A_SWITCH = re.compile(r"HOME|PATH|DIR|ARCH|VERSION|FLAGS|DEVICES|SKIP|DISABLE|WITHOUT|NO_")
_unset: set[str] = set()


def patch(module: ModuleType) -> None:
    _note_unset_variables()
    run_command = module.Distribution.run_command
    checked = False

    @functools.wraps(run_command)
    def check_and_run(distribution: Any, command: str) -> Any:
        nonlocal checked
        result = run_command(distribution, command)
        # Afterwards, because a command may add sources.
        if command in _BUILD_COMMANDS and not checked and _has_built(distribution):
            checked = True
            with contextlib.suppress(Exception):
                _check(distribution)
        return result

    module.Distribution.run_command = check_and_run


def _has_built(distribution: Any) -> bool:
    return not distribution.ext_modules or bool(distribution.have_run.get("build_ext"))


def _check(distribution: Any) -> None:
    if "torch.utils.cpp_extension" not in sys.modules:
        return
    for extension in distribution.ext_modules or []:
        # One with no sources is built by other means, such as CMake.
        if not extension.sources or any(
            str(s).endswith((".cu", ".hip")) for s in extension.sources
        ):
            return
    example = first_cuda_source()
    if example:
        client.note(
            f"no GPU code was built: {distribution.get_name()} has CUDA sources such as {example}, "
            f"but none is in an extension. {_advice()}"
        )


def _note_unset_variables() -> None:
    look_up = type(os.environ).__getitem__

    def look_up_and_note(variables: Any, name: Any) -> Any:
        try:
            return look_up(variables, name)
        except KeyError:
            _unset.add(name)
            raise

    type(os.environ).__getitem__ = look_up_and_note  # type: ignore[method-assign]


def _advice() -> str:
    """Names only the switches that this package's own script spells out, and that were read."""
    script = ""
    with contextlib.suppress(OSError), open("setup.py", errors="replace") as file:
        script = file.read()
    names = set(re.findall(r"""["'](\w*(?:CUDA|GPU)\w*)["']""", script)) & _unset
    switches = sorted(name for name in names if not _NOT_A_SWITCH.search(name))
    if not switches:
        return "It may look for a GPU, or need an option; see its instructions."
    return f"Its setup.py reads {' and '.join(switches[:3])}; try {switches[0]}=1."


def first_cuda_source() -> str | None:
    for folder, folders, files in itertools.islice(os.walk("."), _MOST_FOLDERS):
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_SOURCES)
        for name in sorted(files):
            if name.endswith(".cu"):
                return os.path.normpath(os.path.join(folder, name))
    return None
