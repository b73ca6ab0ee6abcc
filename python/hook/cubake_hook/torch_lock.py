"""Keeps a dead builder's lock from hanging torch's own load().

torch's lock is a file that exists. Its owner, patched or not, keeps it open, so on one machine a
lock that nobody has open is dead. An owner on another machine shows only by the times of its files.
"""

from __future__ import annotations

import fcntl
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_LOCAL_FILESYSTEMS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay")
_HEARTBEAT_S = 5
_SILENCE_OF_PATCHED_OWNER_S = 120
# A plain owner's folder changes only when a compile ends.
_SILENCE_OF_PLAIN_OWNER_S = 900


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _signature() -> str:
    """Equal among processes that can see each other's open files."""
    processes = 0
    with suppress(OSError):
        processes = os.stat("/proc/self/ns/pid").st_ino
    boot = _read("/proc/sys/kernel/random/boot_id").strip()
    return f"cubake 1 {os.uname().nodename} {boot} {processes} {os.geteuid()}\n"


def _is_local(path: str) -> bool:
    path, deepest, kind = os.path.realpath(path), "", ""
    for line in _read("/proc/self/mounts").splitlines():
        fields = line.split(" ")
        point = os.path.join(fields[1].replace("\\040", " "), "")
        if path.startswith(point) and len(point) >= len(deepest):
            deepest, kind = point, fields[2]
    if not deepest:  # A chroot hides the mount that it lies in. Network mounts have no disk.
        with suppress(OSError):
            return os.major(os.stat(path).st_dev) != 0
    return kind in _LOCAL_FILESYSTEMS


def _kernel_has_it_open(path: str) -> bool | None:
    """A write lease is refused while anybody has the file open, in whichever container."""
    with open(path, "rb") as file:
        try:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # The default, SIGIO, kills.
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return True if isinstance(error, BlockingIOError) else None
    return False


def _in_use_here(path: str) -> bool:
    """Whether a visible process has the lock open, or a killed owner's ninja is still at work."""
    path = os.path.realpath(path)
    for process in [f"/proc/{name}" for name in os.listdir("/proc") if name.isdigit()]:
        with suppress(OSError):
            works_there = os.readlink(f"{process}/cwd") == os.path.dirname(path)
            if works_there and _read(f"{process}/comm") == "ninja\n":
                return True
            for fd in os.listdir(f"{process}/fd"):
                with suppress(OSError):
                    if os.readlink(f"{process}/fd/{fd}") == path:
                        return True
    return False


def _is_dead(path: str) -> bool:
    is_local = _is_local(path)
    is_open = _kernel_has_it_open(path) if is_local else None
    if is_open:
        return False
    signature = _read(path)
    is_ours = is_local and not signature and os.stat(path).st_uid == os.geteuid()
    if is_open is None and not is_ours and signature != _signature():
        with os.scandir(os.path.dirname(path)) as entries:
            silence = time.time() - max(entry.stat().st_mtime for entry in entries)
        if silence < (_SILENCE_OF_PATCHED_OWNER_S if signature else _SILENCE_OF_PLAIN_OWNER_S):
            return False
    return not _in_use_here(path)


@contextmanager
def _alone_in(folder: str) -> Iterator[None]:
    """Waiters judge one at a time, or one would remove the lock that another has just taken."""
    fd = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(fd, fcntl.LOCK_EX)
        yield
    finally:
        with suppress(OSError):
            fcntl.flock(fd, fcntl.LOCK_UN)
        os.close(fd)


def _remove_if_dead(path: str) -> bool:
    with suppress(OSError, ValueError):
        before = os.stat(path)
        if _is_dead(path) and os.stat(path).st_ctime_ns == before.st_ctime_ns:
            os.remove(path)
            return True
    return False


class _HeldLock:
    """A lock that this process owns."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        self._released = threading.Event()
        with suppress(OSError):
            os.write(self._fd, _signature().encode())
        if not _is_local(path):
            threading.Thread(target=self._beat, daemon=True).start()

    def _beat(self) -> None:
        while not self._released.wait(_HEARTBEAT_S):
            with suppress(OSError):
                os.utime(self._path)

    def release(self) -> None:
        self._released.set()
        with suppress(OSError):  # Some libraries clear the folder, lock and all.
            if os.path.samestat(os.fstat(self._fd), os.stat(self._path)):
                os.remove(self._path)
        self.close()

    def close(self) -> None:
        os.close(self._fd)


_held_locks: dict[object, _HeldLock] = {}


def _drop_in_child() -> None:
    """A forked worker must not keep its parent's lock alive."""
    while _held_locks:
        _held_locks.popitem()[1].close()


def _take(baton: Any) -> bool:
    path = os.path.abspath(baton.lock_file_path)
    os.makedirs(os.path.dirname(path), exist_ok=True)  # Another rank may have cleared it.
    with _alone_in(os.path.dirname(path)):
        _remove_if_dead(path)
        try:
            _held_locks[baton] = _HeldLock(path)
        except FileExistsError:
            return False
    return True


def _try_acquire(baton: Any) -> bool:
    if sys._getframe(1).f_globals.get("__name__") != "torch.utils.cpp_extension":
        return _take(baton)
    # After wait(), load() imports whatever is there, even if the builder died or failed. So it
    # waits here for a turn of its own, in which ninja finishes the work or finds none.
    while not _take(baton):
        time.sleep(baton.wait_seconds)
    return True


def _wait(baton: Any) -> None:
    path = os.path.abspath(baton.lock_file_path)
    while os.path.exists(path):
        time.sleep(baton.wait_seconds)
        with suppress(FileNotFoundError), _alone_in(os.path.dirname(path)):
            _remove_if_dead(path)


def _release(baton: Any) -> None:
    if baton in _held_locks:
        _held_locks.pop(baton).release()
    else:
        os.remove(baton.lock_file_path)


def patch(module: Any) -> None:
    """`module` is torch.utils.file_baton."""
    baton = getattr(module, "FileBaton", None)
    if baton and baton.try_acquire is not _try_acquire:
        baton.try_acquire, baton.wait, baton.release = _try_acquire, _wait, _release
        os.register_at_fork(after_in_child=_drop_in_child)
