"""From an extension to a loaded library."""

from __future__ import annotations

import os
import sys

from . import core, interpreter
from .error import BuildError
from .extension import Extension
from .importing import Library, first_digests, import_library, import_torch

_ATTEMPTS = 6
# After so many, a build directory that keeps being cleared is done without.
_ATTEMPTS_WITH_COPY = 3


def obtain(extension: Extension) -> object:
    try:
        return _obtain(extension)
    except (BuildError, OSError) as error:
        raise BuildError(f"cannot build {extension.name}: {error}") from error.__cause__


def _obtain(extension: Extension) -> object:
    for attempt in range(_ATTEMPTS):
        first = None if extension.is_standalone else first_digests.get(extension.name)
        library = _find_or_build(extension, first)
        if not library.path:
            import_torch()
            continue
        digest = library.digest
        seems_first = not first and not extension.is_standalone
        if seems_first and first_digests.setdefault(extension.name, digest) != digest:
            continue  # Another thread has just come first, with other code.
        path = library.copy if library.copy and attempt < _ATTEMPTS_WITH_COPY else library.path
        try:
            held = os.open(path, os.O_PATH)
        except FileNotFoundError:
            continue
        try:
            return import_library(extension, library, path)
        except (ImportError, OSError) as error:
            if _is_still_at(path, held):  # Else it was removed just now.
                raise BuildError(f"the library does not load: {error}") from error
        finally:
            os.close(held)
    raise BuildError("its library keeps being removed from the cache")


def _is_still_at(path: str, held: int) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(held))
    except OSError:
        return False


def _find_or_build(extension: Extension, first_digest: str | None) -> Library:
    """The library has no path if its build needs torch to be imported first."""
    library, error = Library(), None
    on_terminal = _on_terminal()
    request = [*extension.entries(), *interpreter.entries(), ("has_terminal", on_terminal)]
    messages = core.ask([*request, ("first_digest", first_digest)])
    try:
        for kind, text in messages:
            if kind == "library":
                library.path = text
            elif kind in ("copy", "digest"):
                setattr(library, kind, text)
            elif kind == "namespace":
                library.namespaces.append(text)
            elif kind == "uses_torch":
                library.uses_torch = True
            elif kind == "error":
                error = _readable(text)
            elif kind != "ask_torch":
                _show(kind, _readable(text), extension.verbose, on_terminal)
    finally:
        messages.close()
    if error is not None:
        raise BuildError(error)
    return library


def _readable(text: str) -> str:
    return os.fsencode(text).decode(errors="replace")


def _on_terminal() -> bool:
    try:
        return sys.stderr.isatty() and sys.stderr.fileno() == 2
    except (AttributeError, OSError, ValueError):
        return False


def _show(kind: str, text: str, verbose: bool, on_terminal: bool) -> None:
    from .log import inform, logger

    if kind == "warning":
        logger.warning("%s", text)
    else:
        is_watched = on_terminal or "ipykernel" in sys.modules
        inform(text, verbose or (is_watched and kind in ("event", "progress")))
