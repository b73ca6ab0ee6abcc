"""Early look-ahead: compiles start from pip's metadata run, while the wheel run imports torch."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from . import client

_C_FILE = re.compile(r"\.(c|cc|cpp|cxx|cu|h|hh|hpp|hxx|cuh|inc|inl|def)$")
# Once it is installed, scikit-build-core wraps the commands of every package.
_KNOWN_BUILDERS = (
    "setuptools.",
    "distutils.",
    "wheel.",
    "Cython.",
    "scikit_build_core.setuptools.",
    "torch.utils.cpp_extension.",
)


def patch(module: ModuleType) -> None:
    folder = os.environ.get(client.WHEEL_FOLLOWS_VARIABLE)
    if not folder:
        return
    run_commands = module.Distribution.run_commands

    @functools.wraps(run_commands)
    def run_and_look_ahead(distribution: Any) -> None:
        run_commands(distribution)
        # The metadata is complete by now. The wheel run reports whatever is wrong with look-ahead.
        with contextlib.suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if os.getcwd() == folder and can_guess_build(distribution):
                from .look_ahead import look_ahead

                _marker(folder).touch()
                look_ahead(distribution.command_obj["build_ext"], folder)

    module.Distribution.run_commands = run_and_look_ahead


def withdraw(folder: str) -> None:
    if os.path.exists(_marker(folder)):
        _marker(folder).unlink(missing_ok=True)
        client.withdraw(folder)


@contextlib.contextmanager
def superseded(command: Any) -> Iterator[None]:
    """Around the wheel run's look-ahead. Only the early compiles that it announces again go on."""
    folder = os.getcwd()
    # The engine would find a result stale only once the build asks for it, which is much later.
    with contextlib.suppress(OSError):
        if _has_c_file_newer_than(_marker(folder).stat().st_mtime_ns, command.build_lib):
            withdraw(folder)
    try:
        yield
    finally:
        withdraw(folder)


def _marker(folder: str) -> Path:
    """It exists from the start of early look-ahead until the withdrawal."""
    return Path(client.LAUNCH_FOLDER, f"early-look-ahead-{zlib.crc32(os.fsencode(folder))}")


def can_guess_build(distribution: Any) -> bool:
    return bool(
        distribution.commands in (["egg_info"], ["dist_info"])
        and distribution.ext_modules
        and distribution.command_obj["build_ext"].finalized
        and all(_goes_on_to_compile(distribution, name) for name in ("bdist_wheel", "build"))
    )


def _goes_on_to_compile(distribution: Any, command: str) -> bool:
    """A package's own command may download a wheel instead, or prepare the build in some way."""
    return all(
        # flash-attn's switch, which many packages have taken over.
        command == "bdist_wheel" and run.__globals__.get("FORCE_BUILD") is True
        for run in _own_runs(distribution.cmdclass.get(command))
    )


def _own_runs(command_class: type | None) -> list[FunctionType]:
    """The `run` methods that come from the package, or from a builder that is not known."""
    classes = getattr(command_class, "__mro__", ())
    methods = (vars(each)["run"] for each in classes if "run" in vars(each))
    return [each for each in methods if not f"{each.__module__}.".startswith(_KNOWN_BUILDERS)]


def _has_c_file_newer_than(time_ns: int, build_lib: str) -> bool:
    for folder, folders, files in os.walk("."):
        # A package that ships its sources has just had them copied there.
        if os.path.abspath(folder) == os.path.abspath(build_lib):
            folders.clear()
            continue
        folders[:] = [name for name in folders if name[0] != "." and name != "site-packages"]
        paths = (os.path.join(folder, name) for name in files if _C_FILE.search(name))
        if any(os.lstat(path).st_ctime_ns > time_ns for path in paths):
            return True
    return False
