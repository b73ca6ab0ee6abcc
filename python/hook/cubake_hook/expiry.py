"""Keeps narrowed and lazy code from distutils' later builds. See `src/expiry/callers.h`."""

from __future__ import annotations

import contextlib
import functools
import os
import tempfile
from types import ModuleType
from typing import Any, Callable

from . import client

_LONG_AGO = 315_619_200  # 2 January 1980: a zip file takes no earlier date.


def expiring(build_extension: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """`build_extension`, with its compiles open to change and its library dated back."""
    if not client.CHANGES_OUTPUTS:
        return build_extension

    @functools.wraps(build_extension)
    def build_and_expire(command: Any, ext: Any) -> Any:
        if client.LOOK_AHEAD_VARIABLE in os.environ or not os.path.isdir(client.LAUNCH_FOLDER):
            return build_extension(command, ext)
        library = command.get_ext_fullpath(ext.name)
        before = _date_of(library)
        # The engine looks for this file, to tell distutils' compiles from a script's.
        prefix = f"extension-{os.getpid()}-"
        descriptor, marker = tempfile.mkstemp(prefix=prefix, dir=client.LAUNCH_FOLDER)
        os.close(descriptor)
        try:
            return build_extension(command, ext)
        finally:
            if _date_of(library) not in (before, None) and may_be_changed(ext):
                os.utime(library, (_LONG_AGO, _LONG_AGO))
            with contextlib.suppress(OSError):
                os.unlink(marker)

    return build_and_expire


def patch(file_util: ModuleType) -> None:
    """Lets a library that is dated back still replace its copy in the package."""
    if not client.CHANGES_OUTPUTS:
        return
    original = file_util.copy_file

    @functools.wraps(original)
    def copy_file(
        src: Any,
        dst: Any,
        preserve_mode: Any = True,
        preserve_times: Any = True,
        update: Any = False,
        *others: Any,
        **options: Any,
    ) -> Any:
        update = update and _date_of(src) != _LONG_AGO
        return original(src, dst, preserve_mode, preserve_times, update, *others, **options)

    vars(file_util)["copy_file"] = copy_file


def _date_of(path: str) -> float | None:
    return os.path.getmtime(path) if os.path.exists(path) else None


def may_be_changed(extension: Any) -> bool:
    # Without the engine's doing, too: the launch may have given torch its list of targets.
    has_cuda = any(str(source).endswith(".cu") for source in extension.sources)
    return has_cuda or os.path.exists(os.path.join(client.LAUNCH_FOLDER, "expiring-outputs"))
