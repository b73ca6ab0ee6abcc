"""Shortens the writing of a wheel, which deflates one library after another on a single core."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import tempfile
import zipfile
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from . import client

_SMALLEST_FILE = 256 << 10
# The results wait in memory until their turn, and the memory budget does not cover this process.
_MOST_BYTES = 400 << 20
_MOST_THREADS = 16


class _Deflated(NamedTuple):
    size: int
    checksum: int
    stream: bytes


def patch(module: ModuleType) -> None:
    write_files = module.WheelFile.write_files

    @functools.wraps(write_files)
    def write_files_sooner(wheel: Any, *arguments: Any, **options: Any) -> Any:
        if len(arguments) != 1 or options:
            return write_files(wheel, *arguments, **options)
        [folder] = arguments
        is_temporary = os.environ.get(client.TEMPORARY_WHEEL_VARIABLE) == os.getcwd()
        if is_temporary and _has_room_to_store(folder):
            wheel.compression = zipfile.ZIP_STORED
        if wheel.compression != zipfile.ZIP_DEFLATED:
            return write_files(wheel, folder)
        with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_THREADS)) as pool:
            ahead = {}
            with contextlib.suppress(OSError, RuntimeError):  # The second is for lack of threads.
                for name in _large_files(folder):
                    ahead[name] = pool.submit(_deflate, Path(folder, name))
            wheel.open = functools.partial(_open_member, wheel.open, ahead)
            try:
                return write_files(wheel, folder)
            finally:
                del wheel.open

    module.WheelFile.write_files = write_files_sooner


def _sizes(folder: str) -> dict[Path, int]:
    return {path: path.stat().st_size for path in Path(folder).rglob("*") if path.is_file()}


def _has_room_to_store(folder: str) -> bool:
    """pip copies the wheel and unpacks it, perhaps on a small file system in memory."""
    try:
        size = sum(_sizes(folder).values())
        return size <= _MOST_BYTES and 8 * size < shutil.disk_usage(tempfile.gettempdir()).free
    except OSError:
        return False


def _large_files(folder: str) -> list[str]:
    """The largest comes first, so that it is not left to finish alone."""
    sizes = _sizes(folder)
    names, room = [], _MOST_BYTES
    for path in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if _SMALLEST_FILE <= sizes[path] <= room:
            names.append(str(path.relative_to(folder)))
            room -= sizes[path]
    return names


def _deflate(path: Path) -> _Deflated:
    # These are zipfile's settings, so the bytes are the same.
    compressor = zlib.compressobj(zlib.Z_DEFAULT_COMPRESSION, zlib.DEFLATED, -zlib.MAX_WBITS)
    data = path.read_bytes()
    return _Deflated(len(data), zlib.crc32(data), compressor.compress(data) + compressor.flush())


def _open_member(
    open_member: Any, ahead: dict[str, Future[_Deflated]], member: Any, *others: Any, **options: Any
) -> Any:
    file = open_member(member, *others, **options)
    future = ahead.pop(getattr(member, "filename", ""), None)
    has_default_level = getattr(member, "_compresslevel", 0) is None
    if (
        future
        and has_default_level
        and getattr(file, "_compressor", None)
        and not future.exception()
    ):
        file._compressor = _ReadyCompressor(future.result(), file._compressor)
    return file


class _ReadyCompressor:
    """Answers with `ready` if the member has just that content, and otherwise asks `real`."""

    def __init__(self, ready: _Deflated, real: Any) -> None:
        self._ready = ready
        self._real = real
        self._chunks: list[bytes] = []

    def compress(self, data: bytes) -> bytes:
        self._chunks.append(bytes(data))
        return b""

    def flush(self) -> bytes:
        data = b"".join(self._chunks)
        if (len(data), zlib.crc32(data)) == (self._ready.size, self._ready.checksum):
            return self._ready.stream
        return bytes(self._real.compress(data) + self._real.flush())
