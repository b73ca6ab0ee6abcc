"""Look-ahead: a forked copy of the build walks every extension, only to announce its compiles.

The real build then runs in its own order, and finds them running or done.
"""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
from types import ModuleType
from typing import Any, Callable, NoReturn

from . import client, early_look_ahead, expiry, failures, torch_build
from .write_guard import WriteGuard, WriteRefused

_SECONDS_FOR_AN_EXTENSION = 30
_SECONDS_BEFORE_EARLY_WALK = 3
_SECONDS_BETWEEN_BURSTS = 1.0
# Any other message from the look-ahead process is also a note.
_ANNOUNCE = b"announce"
_LONGEST_MESSAGE = 4096
# In an early look-ahead process, this takes the place of distutils' `build_extensions`.
_walk_and_exit: Callable[[], NoReturn] | None = None


class _ReachedLink(BaseException):
    """Not an `Exception`, so that no code that follows a package's link runs."""


def patch(module: ModuleType) -> None:
    build_extensions = module.build_ext.build_extensions

    @functools.wraps(build_extensions)
    def look_ahead_and_build(command: Any) -> Any:
        if _walk_and_exit is not None:
            _walk_and_exit()
        try:
            with early_look_ahead.superseded(command):
                look_ahead(command)
        except Exception as error:
            client.note(f"look-ahead failed: {_describe(error)}")
        return build_extensions(command)

    module.build_ext.build_extensions = look_ahead_and_build
    module.build_ext.build_extension = expiry.expiring(module.build_ext.build_extension)
    module.build_ext.run = failures.watched(module.build_ext.run)


def _extensions_of(command: Any) -> list[Any]:
    # One with no sources drives a build of its own, such as CMake.
    return [each for each in command.extensions if getattr(each, "sources", None)]


def look_ahead(command: Any, early_package: str = "") -> None:
    """With `early_package`, which is the package's folder, `command` has not begun to run."""
    extensions = _extensions_of(command)
    if (
        sum(len(each.sources) for each in extensions) < 2
        or getattr(command, "dry_run", False)
        or client.LOOK_AHEAD_VARIABLE in os.environ
        or not os.path.isdir(client.LAUNCH_FOLDER)
    ):
        return
    targets = torch_build.device_targets(extensions)
    scratch = os.path.realpath(tempfile.mkdtemp(prefix="look-ahead-", dir=client.LAUNCH_FOLDER))
    try:
        failure = _run_in_child(command, scratch, targets, early_package)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    if failure and not early_package:
        client.note(failure)


def _run_in_child(command: Any, scratch: str, targets: list[str] | None, early_package: str) -> str:
    """Returns what went wrong, if anything did."""
    from . import confinement  # Some Pythons have no ctypes, and then no look-ahead.

    real = os.fspath(command.build_temp)
    # Relative if the real one is, because some commands keep that spelling and some do not.
    mirror = scratch + os.path.abspath(real)
    build_temp = mirror if os.path.isabs(real) else os.path.relpath(mirror)
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs:
        for end in (ours, theirs):
            end.setblocking(True)  # Whatever the package's default timeout.
        child, kernel_guards_files = confinement.fork(scratch, theirs.fileno())
        if child == 0:
            try:
                command.build_temp = build_temp
                _prepare_child(scratch, targets)
                guard = WriteGuard(scratch, kernel_guards_files)
                (_run_up_to_walk if early_package else _walk)(command, guard, theirs.fileno())
            finally:
                os._exit(1)
        theirs.close()
        failure = ""
        try:
            # The child has no sockets of its own, so this process speaks to the engine for it.
            while message := ours.recv(_LONGEST_MESSAGE):
                client.announce(scratch, build_temp, real, early_package)
                if message != _ANNOUNCE:
                    failure = message.decode(errors="replace")
                ours.send(b".", socket.MSG_NOSIGNAL)
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
        finally:
            _, status = os.waitpid(child, 0)
    if os.WIFEXITED(status) and os.WEXITSTATUS(status) == confinement.NOT_CONFINED:
        return "look-ahead failed: this system cannot keep it from side effects"
    if status != 0:
        late = os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGALRM
        return f"look-ahead failed: it {'took too long' if late else 'crashed'}"
    return failure


def _prepare_child(scratch: str, targets: list[str] | None) -> None:
    sys.stdout = sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    os.environ[client.LOOK_AHEAD_VARIABLE] = scratch
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    torch_build.prepare_look_ahead(targets)


def _tell(channel: int, message: bytes) -> None:
    os.write(channel, message)
    os.read(channel, 1)


def _run_up_to_walk(command: Any, guard: WriteGuard, channel: int) -> None:
    """The command makes its compiler, and torch adds its flags, on the way to the extensions."""
    global _walk_and_exit
    _walk_and_exit = functools.partial(_walk, command, guard, channel)
    signal.alarm(_SECONDS_BEFORE_EARLY_WALK)
    guard.begin_extension()
    command.run()


def _walk(command: Any, guard: WriteGuard, channel: int) -> NoReturn:
    extensions = _extensions_of(command)
    for compiler in (command.compiler, getattr(command, "shlib_compiler", None)):
        if compiler is not None:
            compiler.link = compiler.link_shared_object = compiler.create_static_lib = _stop_at_link

    missed = []
    last_burst = time.monotonic()
    build_temp = command.build_temp
    for extension in extensions:
        # A package may change it for one extension, and the end at the link skips the change back.
        command.build_temp = build_temp
        signal.alarm(_SECONDS_FOR_AN_EXTENSION)
        guard.begin_extension()
        try:
            with contextlib.suppress(_ReachedLink):
                command.build_extension(extension)
        except (Exception, SystemExit, WriteRefused) as error:
            missed.append(f"{extension.name}: {_describe(error)}")
        signal.alarm(0)
        if time.monotonic() - last_burst > _SECONDS_BETWEEN_BURSTS:
            _tell(channel, _ANNOUNCE)
            last_burst = time.monotonic()
    note = f"look-ahead failed for {len(missed)} of {len(extensions)} extensions"
    _tell(channel, f"{note} ({missed[0]})".encode(errors="replace") if missed else _ANNOUNCE)
    os._exit(0)


def _stop_at_link(*_arguments: Any, **_options: Any) -> NoReturn:
    raise _ReachedLink


def _describe(error: BaseException) -> str:
    text = str(error).partition("\n")[0][:200]
    return text if isinstance(error, WriteRefused) else f"{type(error).__name__}: {text}"
