"""Messages to the engine. `cubake-client` carries them, so only C++ knows the protocol."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys

# Read now: a build may clear its environment later.
LAUNCH_FOLDER = os.environ.get("_CUBAKE_FOLDER", "")
HELPERS_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
LOOK_AHEAD_VARIABLE = "_CUBAKE_LOOK_AHEAD"
# The folder of a package that pip is asking for metadata, and is about to build.
WHEEL_FOLLOWS_VARIABLE = "_CUBAKE_WHEEL_FOLLOWS"
# The folder of a package whose wheel pip will install and then delete.
TEMPORARY_WHEEL_VARIABLE = "_CUBAKE_TEMPORARY_WHEEL"
_CLIENT = os.path.join(HELPERS_FOLDER, "cubake-client")
ARCH = os.environ.get("CUBAKE_ARCH", "")
IS_LAZY = os.environ.get("CUBAKE_LAZY") == "1"
CHANGES_OUTPUTS = bool(ARCH) or IS_LAZY


def note(text: str) -> None:
    """Adds a line to the closing summary."""
    _run("--note", text)


def say(text: str) -> None:
    """Shows a line at once, though an installer hides this process's output."""
    _run("--say", text)


def announce(
    scratch: str, scratch_build_temp: str, real_build_temp: str, early_package: str
) -> None:
    """Sends the compiles that the look-ahead process has written down since the last call."""
    _run("--announce", scratch, scratch_build_temp, real_build_temp, early_package)


def withdraw(early_package: str) -> None:
    """Cancels the compiles that only early look-ahead has announced for the package's folder."""
    _run("--withdraw", early_package)


def check_uv_run() -> None:
    """Builds again what `uv run` has installed for another torch, before its program imports it."""
    call = [_CLIENT, "--check-uv-run"]
    if subprocess.run(call, stdin=subprocess.DEVNULL, check=False).returncode:
        os._exit(1)  # Python would only print an exception from here, and go on.
    sys.path_importer_cache.clear()


def _run(*arguments: str) -> None:
    with contextlib.suppress(OSError, ValueError):
        subprocess.run([_CLIENT, *arguments], stderr=subprocess.DEVNULL, check=False)
