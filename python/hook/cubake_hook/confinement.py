"""Forks a process that can change nothing outside one folder. See `src/capture/look_ahead`."""

from __future__ import annotations

import ctypes
import os
import warnings

from . import client

NOT_CONFINED = 125
"""The exit status of a child that the kernel would not confine."""


def fork(folder: str, channel: int) -> tuple[int, bool]:
    """The result of `os.fork`, and whether the kernel guards the files outside `folder`.

    In the child, every descriptor but `channel` leads to /dev/null.
    """
    library = ctypes.CDLL(os.path.join(client.HELPERS_FOLDER, "libcubake-look-ahead.so"))
    path = ctypes.create_string_buffer(os.fsencode(folder))
    kernel_guards_files = bool(library.cubake_confine_forks(path, channel))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # About forking with threads.
            return os.fork(), kernel_guards_files
    finally:
        library.cubake_confine_forks(None, -1)
