"""Talks to the program `cubake-load`, whose side of this is in src/load/caller.h."""

from __future__ import annotations

import os
import sys

from .error import BuildError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterator

    Entries = list[tuple[str, object]]

_PROGRAM = "libexec/cubake/cubake-load"
_LAST_WORDS = ("library", "error", "ask_torch")


def _prefixes() -> Iterator[str]:
    """Where the rest of cubake may be installed, beginning with this package's own place."""
    site = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    yield site  # pip install --target
    if site.endswith("-packages"):
        yield os.path.normpath(f"{site}/../../..")
    for folder in os.environ.get("PATH", "").split(os.pathsep):
        if os.path.isabs(folder) and os.path.exists(f"{folder}/cubake"):
            yield os.path.dirname(os.path.dirname(os.path.realpath(f"{folder}/cubake")))
    yield sys.prefix
    if os.path.basename(site) == "python":  # A checkout.
        yield os.path.normpath(f"{site}/../build")


def _find_program() -> str:
    for prefix in _prefixes():
        path = os.path.join(prefix, _PROGRAM)
        if os.access(path, os.X_OK):
            return path
    raise BuildError(f"cubake is not fully installed, or this is not Linux: there is no {_PROGRAM}")


def _messages(fd: int) -> Iterator[tuple[str, str]]:
    rest = b""
    while block := os.read(fd, 1 << 16):
        rest += block
        while rest.count(b"\0") >= 2:
            kind, text, rest = rest.split(b"\0", 2)
            yield kind.decode(), os.fsdecode(text)


def ask(request: Entries) -> Generator[tuple[str, str], None, None]:
    """Yields the program's messages, each a kind and a text. Closing this stops a build."""
    program = _find_program()
    data = b"".join(_encoded(name, value) for name, value in request if value is not None) + b"\0"
    (its_input, ours_out), (ours_in, its_output) = os.pipe(), os.pipe()
    pid = 0
    try:
        try:
            streams = [(os.POSIX_SPAWN_DUP2, its_input, 0), (os.POSIX_SPAWN_DUP2, its_output, 1)]
            pid = os.posix_spawn(program, [program], os.environb, file_actions=streams)
        finally:
            os.close(its_input)
            os.close(its_output)
        while data:
            data = data[os.write(ours_out, data) :]
        for kind, text in _messages(ours_in):
            yield kind, text
            if kind in _LAST_WORDS:
                return
        raise BuildError(f"{program} ended without an answer")
    finally:
        os.close(ours_out)
        os.close(ours_in)
        try:
            if pid:
                os.waitpid(pid, 0)
        except ChildProcessError:  # This process ignores SIGCHLD.
            pass


def _encoded(name: str, value: object) -> bytes:
    entry = f"{name}={value}\0"
    # Source text is UTF-8, whatever the locale makes of paths.
    return entry.encode(errors="surrogateescape") if "." in name else os.fsencode(entry)
