"""What a package says of itself before any of its code has run."""

from __future__ import annotations

import contextlib
import email
import importlib
import re
from collections.abc import Iterable
from typing import Any, NamedTuple


class Package(NamedTuple):
    name: str
    to_build: list[str]  # Its requirements on torch.
    to_run: list[str]


def read_package(folder: str) -> Package:
    project: dict[str, Any] = {}
    with (
        contextlib.suppress(OSError, ValueError, ImportError),
        open(f"{folder}/pyproject.toml", "rb") as file,
    ):
        project = _library("tomllib", "tomli").load(file)
    name = project.get("project", {}).get("name", "")
    to_run = project.get("project", {}).get("dependencies", [])
    with contextlib.suppress(OSError), open(f"{folder}/PKG-INFO", errors="replace") as text:
        metadata = email.message_from_file(text)
        name, to_run = (
            name or metadata.get("Name", ""),
            to_run + metadata.get_all("Requires-Dist", []),
        )
    return Package(
        name, on_torch(project.get("build-system", {}).get("requires", [])), on_torch(to_run)
    )


def on_torch(requirements: Iterable[str]) -> list[str]:
    return [text for text in requirements if re.match(r"\s*torch(?![\w.-])", text, re.IGNORECASE)]


def applies(text: str) -> bool:
    """Whether the requirement is for this machine. If that cannot be read, it is taken to be."""
    try:
        marker = ";" in text and _library("packaging.requirements").Requirement(text).marker
    except ImportError:
        return True
    except ValueError:
        return False  # The installer has its own word on that.
    return not marker or bool(marker.evaluate({"extra": ""}))


def excludes(text: str, version: str) -> bool:
    """Raises ImportError if the build's environment has nothing that reads a requirement."""
    if text.strip().lower() == "torch":
        return False
    try:
        wanted = _library("packaging.requirements").Requirement(text).specifier
    except ValueError:
        return False
    return applies(text) and not wanted.contains(version, prereleases=True)


def _library(*names: str) -> Any:
    """setuptools and pip each bring a copy of these."""
    for prefix in ("", "setuptools._vendor.", "pip._vendor."):
        for name in names:
            with contextlib.suppress(ImportError):
                return importlib.import_module(prefix + name)
    raise ImportError(names[0])
