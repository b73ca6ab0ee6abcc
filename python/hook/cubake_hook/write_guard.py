"""Ends an extension's look-ahead at its first side effect, and names it.

The kernel would refuse most of these too, but with an error that a package may catch, and
look-ahead would then announce a build that never happens.
"""

from __future__ import annotations

import os
import stat
import sys
from types import FrameType
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Audit events, and which of their arguments name a file that is changed.
_CHANGES = {
    "open": (0,),
    "os.chmod": (0,),
    "os.link": (1,),
    "os.mkdir": (0,),
    "os.remove": (0,),
    "os.rename": (0, 1),
    "os.rmdir": (0,),
    "os.symlink": (1,),
    "os.truncate": (0,),
    "os.utime": (0,),
    "shutil.rmtree": (0,),
    "sqlite3.connect": (0,),
}
# These parts of the standard library reach files without an audit event.
_UNAUDITED = {"_ctypes", "_dbm", "_gdbm", "_posixshmem", "_sqlite3", "readline", "sqlite3"}


class WriteRefused(BaseException):
    """Not an `Exception`, so that a package's own handlers let it pass."""


class WriteGuard:
    """From its creation on, this process's Python code changes files only inside `folder`."""

    def __init__(self, folder: str, kernel_guards_files: bool) -> None:
        self._folder = os.path.join(folder, "")
        self._kernel_guards_files = kernel_guards_files
        sys.dont_write_bytecode = True
        sys.addaudithook(self._audit)

    def begin_extension(self) -> None:
        # Python drops a profile function that has raised.
        if not self._kernel_guards_files:
            sys.setprofile(self._refuse_native_code)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.fork":
            raise WriteRefused("its build code forks")
        if event.startswith("ctypes.") and not self._kernel_guards_files:
            raise WriteRefused("its build code uses ctypes")
        if event not in _CHANGES or isinstance(arguments[0], int):
            return
        if event == "open" and not arguments[2] & _WRITING:
            # What the look-ahead process read from a pipe, the real build would miss.
            if os.path.exists(arguments[0]) and stat.S_ISFIFO(os.stat(arguments[0]).st_mode):
                raise WriteRefused(f"its build code reads the pipe {arguments[0]}")
            return
        for index in _CHANGES[event]:
            path = os.path.realpath(os.fsdecode(arguments[index]))
            harmless = path == os.devnull or (event == "os.mkdir" and os.path.isdir(path))
            if not harmless and not path.startswith(self._folder):
                raise WriteRefused(f"its build code writes {path}")

    def _refuse_native_code(self, _frame: FrameType, event: str, function: Any) -> None:
        if event != "c_call":
            return
        name = function.__module__ or type(function.__self__).__module__
        path = getattr(sys.modules.get(name), "__file__", None) or ""
        is_foreign = (
            path.endswith(".so") and os.path.basename(os.path.dirname(path)) != "lib-dynload"
        )
        if name in _UNAUDITED or (is_foreign and not name.startswith("torch.")):
            raise WriteRefused(f"its build code calls native code in {name}")
