"""What runs on a worker. It is sent by value, and needs only Ray and the standard library."""

from __future__ import annotations

import ctypes
import fcntl
import hashlib
import os
import platform
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray

# A digest and a reference. Ray fetches a reference that is nested only when asked to.
Tool = tuple[str, Any]
# A digest and the compressed bytes.
PackedFile = tuple[str, bytes]

_PR_SET_PDEATHSIG = 1
_DAY = 24 * 3600


def pack(data: bytes) -> PackedFile:
    return hashlib.sha256(data).hexdigest(), zlib.compress(data, 1)


def unpack(packed: PackedFile) -> bytes:
    return _checked(zlib.decompress(packed[1]), packed[0])


def _checked(data: bytes, digest: str) -> bytes:
    if hashlib.sha256(data).hexdigest() != digest:
        raise OSError("a file was damaged on its way")
    return data


def _own_folder() -> Path:
    folder = Path(tempfile.gettempdir()).resolve() / f"cubake-node-v1-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    info = folder.lstat()
    if not stat.S_ISDIR(info.st_mode) or info.st_uid != os.getuid() or info.st_mode & 0o077:
        raise OSError(f"{folder} is not private")
    return folder


def _sweep(folder: Path) -> None:
    """Removes unused tools, and what killed workers have left."""
    for entry in folder.glob("*-*"):
        with suppress(OSError):
            days = (time.time() - entry.stat().st_mtime) / _DAY
            if days > (7 if entry.name.startswith("tools-") else 1):
                shutil.rmtree(entry)


def _install(tools: dict[str, Tool], parent: Path) -> Path:
    listing = sorted((name, digest) for name, (digest, _) in tools.items())
    folder = parent / f"tools-{hashlib.sha256(repr(listing).encode()).hexdigest()}"
    folder.mkdir(exist_ok=True)
    os.utime(folder)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name, (digest, reference) in tools.items():
            path = folder / name
            if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == digest:
                continue
            path.parent.mkdir(exist_ok=True)
            part = folder / "part"
            data: Any = ray.get(reference)
            part.write_bytes(_checked(data, digest))
            part.chmod(0o700)
            part.replace(path)
    return folder


def _execute(argv: list[str], **options: Any) -> dict[str, Any]:
    # Ray may have it ignored, and then no exit status could be read.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    prctl = ctypes.CDLL(None).prctl
    start = time.monotonic()
    process = subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL,
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL)),
        **options,
    )
    try:
        _, status, usage = os.wait4(process.pid, 0)
    except BaseException:  # Ray cancels a task with KeyboardInterrupt.
        process.kill()
        process.wait()
        raise
    code = process.returncode = os.waitstatus_to_exitcode(status)
    return {
        "code": max(code, 0),
        "signal": max(-code, 0),
        "time": time.monotonic() - start,
        "cpu": usage.ru_utime + usage.ru_stime,
        "memory": usage.ru_maxrss * 1024,
    }


def _without_root(path: Path, root: str) -> bytes:
    data, name = path.read_bytes(), os.fsencode(root)
    if name in data and b"\0" in data:
        raise OSError(f"{path.name} holds the name of the worker's folder")
    return data.replace(name, b"")


def _run_in(
    root: str, action: dict[str, Any], tools: Path, inputs: dict[str, PackedFile]
) -> tuple[dict[str, Any], dict[str, PackedFile]]:
    # With the client's own paths below `root`, taking that out gives the client's outputs.
    work, cwd = Path(root + action["work_folder"]), Path(root + action["cwd"])
    for folder in (work, cwd):
        folder.mkdir(parents=True, exist_ok=True)
    for name, packed in inputs.items():
        (work / name).write_bytes(unpack(packed))
    variables = {name: str(tools / part) for name, part in action["tool_variables"].items()}
    with open(work / ".stdout", "wb") as out, open(work / ".stderr", "wb") as err:
        figures = _execute(
            [word.replace(action["work_folder"], str(work)) for word in action["argv"]],
            executable=tools / action["program"],
            cwd=cwd,
            env={**action["variables"], **variables, "TMPDIR": root},
            stdout=out,
            stderr=err,
        )
    paths = [work / name for name in (*action["outputs"], ".stdout", ".stderr")]
    return figures, {path.name: pack(_without_root(path, root)) for path in paths if path.exists()}


def run(
    action: dict[str, Any], machine: str, tools: dict[str, Tool], inputs: dict[str, PackedFile]
) -> Iterator[Any]:
    """Yields the node's name at once, which shows that the task has begun, and then the result."""
    name = f"{socket.gethostname()}/{ray.get_runtime_context().get_node_id()[:6]}"
    yield name
    if platform.machine() != machine:
        raise OSError(f"{name} is {platform.machine()}, and the tools are for {machine}")
    folder = _own_folder()
    _sweep(folder)
    installed = _install(tools, folder)
    with tempfile.TemporaryDirectory(prefix="step-", dir=folder) as root:
        result = _run_in(root, action, installed, inputs)
    yield result
