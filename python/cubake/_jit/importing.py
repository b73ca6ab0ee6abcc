"""Brings a built library into this process."""

from __future__ import annotations

import os
import sys
from _thread import RLock
from importlib import import_module
from importlib.machinery import ExtensionFileLoader, ModuleSpec

from .error import BuildError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .extension import Extension

# By name, then by the library's digest.
# A library's initialisers must run only once.
_loaded: dict[str, dict[str, Any]] = {}
# The digest of the first library of each name. Later ones must not share its statics.
first_digests: dict[str, str] = {}
# The digest of the library that has registered each TORCH_LIBRARY namespace.
_namespaces: dict[str, str] = {}
_lock = RLock()


class Library:
    def __init__(self) -> None:
        self.path = ""
        #: The same in the build directory, if it can run from there.
        self.copy = ""
        self.digest = ""
        self.uses_torch = False
        #: Those that it claims with TORCH_LIBRARY.
        self.namespaces: list[str] = []


def _renew_lock() -> None:
    global _lock
    _lock = RLock()


os.register_at_fork(after_in_child=_renew_lock)


def import_torch() -> Any:
    try:
        return import_module("torch")
    except (ImportError, OSError) as error:
        raise BuildError(f"it needs torch, which cannot be imported: {error}") from error


def _import(name: str, path: str, version: int) -> Any:
    # pybind11 hands back the earlier module for a name that it knows. Only the last part of the
    # name selects the library's entry point.
    full_name = f"{name}_v{version}.{name}" if version else name
    loader = ExtensionFileLoader(full_name, path)
    spec = ModuleSpec(full_name, loader, origin=path)
    earlier = sys.modules.get(full_name)
    module = loader.create_module(spec)
    if earlier:  # Single-phase modules put themselves there, even over a namesake.
        sys.modules[full_name] = earlier
    module.__spec__, module.__loader__, module.__file__ = spec, loader, path
    loader.exec_module(module)
    return module


def _open(extension: Extension, path: str, torch: Any) -> str:
    from ctypes import CDLL

    if torch:
        torch.ops.load_library(path)
    handle = CDLL(path)._handle
    # Once the loader has found this library under torch's name for it, that name always means it.
    plain = os.path.join(extension.build_directory, extension.name + ".so")
    return plain if extension.build_directory and _handle_of(plain) == handle else path


def _handle_of(path: str) -> int | None:
    """None if the library is not open."""
    from ctypes import CDLL

    try:
        return CDLL(path, mode=os.RTLD_NOLOAD)._handle
    except OSError:
        return None


def import_library(extension: Extension, library: Library, path: str) -> Any:
    """The module; or the path, for a library that is no module and for a program."""
    if extension.is_standalone:
        return path
    torch = import_torch() if library.uses_torch else None
    with _lock:
        versions = _loaded.setdefault(extension.name, {})
        digest = library.digest
        if not extension.is_python_module and not library.namespaces:
            # It registers no class or namespace, so each build directory can have its own.
            digest += extension.build_directory
        if digest not in versions:
            for namespace in library.namespaces:
                if _namespaces.get(namespace, digest) != digest:  # torch would abort the process.
                    raise BuildError(
                        f"TORCH_LIBRARY({namespace}) is already registered by other code, "
                        "and torch allows that once; restart the process to load the new code"
                    )
            try:
                if extension.is_python_module:
                    versions[digest] = _import(extension.name, path, len(versions))
                else:
                    versions[digest] = _open(extension, path, torch)
            finally:
                # A library that turns out to be no Python module has registered all the same.
                if library.namespaces and (digest in versions or _handle_of(path)):
                    _namespaces.update(dict.fromkeys(library.namespaces, digest))
        return versions[digest]
