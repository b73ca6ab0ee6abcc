"""Inside pip: tells the runs of a package's `setup.py` what pip is going to do with them."""

from __future__ import annotations

import atexit
import contextlib
import functools
import importlib
import os
from types import ModuleType
from typing import Any

from . import client, early_look_ahead

# With any of these, the wheel run gets arguments that the metadata run may not have seen.
_BUILD_OPTIONS = ("config_settings", "build_options", "global_options", "install_options")
# The folder of each package, by its name, whose metadata run was told.
_told: dict[str, str] = {}


def patch(module: ModuleType) -> None:
    parse_args = module.Command.parse_args

    @functools.wraps(parse_args)
    def parse_and_watch(command: Any, *arguments: Any) -> Any:
        parsed = parse_args(command, *arguments)
        # pip has no stable interface. One that differs simply tells nothing.
        with contextlib.suppress(Exception):
            builds = command.name in ("install", "wheel") and not getattr(
                parsed[0], "dry_run", False
            )
            if builds and not _has_build_options(parsed[0]):
                _watch_requirements()
            if command.name == "install":
                _watch_wheel_builds()
        return parsed

    module.Command.parse_args = parse_and_watch


def _tell_metadata_run(requirement: Any) -> None:
    folder = _folder_of(requirement)
    name = requirement.name or folder
    if name in _told:
        # The resolver is backtracking, and may try many more versions.
        early_look_ahead.withdraw(_told[name])
    elif not requirement.editable and not _has_build_options(requirement):
        os.environ[client.WHEEL_FOLLOWS_VARIABLE] = _told[name] = folder


def _watch_requirements() -> None:
    resolver = importlib.import_module("pip._internal.resolution.resolvelib.resolver").Resolver
    requirements = importlib.import_module("pip._internal.req.req_install").InstallRequirement
    prepare_metadata, resolve = requirements.prepare_metadata, resolver.resolve

    @functools.wraps(prepare_metadata)
    def tell_and_prepare(requirement: Any, *arguments: Any, **options: Any) -> Any:
        with contextlib.suppress(Exception):
            _tell_metadata_run(requirement)
        try:
            return prepare_metadata(requirement, *arguments, **options)
        finally:
            os.environ.pop(client.WHEEL_FOLLOWS_VARIABLE, None)

    @functools.wraps(resolve)
    def resolve_and_withdraw(*arguments: Any, **options: Any) -> Any:
        chosen = resolve(*arguments, **options)
        with contextlib.suppress(Exception):
            _withdraw_all_but(*map(_folder_of, chosen.all_requirements))
        return chosen

    requirements.prepare_metadata = tell_and_prepare
    resolver.resolve = resolve_and_withdraw
    atexit.register(_withdraw_all_but)


def _watch_wheel_builds() -> None:
    builder: Any = importlib.import_module("pip._internal.wheel_builder")
    build_one = builder._build_one

    @functools.wraps(build_one)
    def tell_and_build(*arguments: Any, **options: Any) -> Any:
        with contextlib.suppress(Exception):
            requirement, output_dir = arguments[:2]
            if "/pip-ephem-wheel-cache-" in str(output_dir):
                os.environ[client.TEMPORARY_WHEEL_VARIABLE] = _folder_of(requirement)
        try:
            return build_one(*arguments, **options)
        finally:
            os.environ.pop(client.TEMPORARY_WHEEL_VARIABLE, None)

    builder._build_one = tell_and_build


def _has_build_options(holder: Any) -> bool:
    return any(getattr(holder, name, None) for name in _BUILD_OPTIONS)


def _folder_of(requirement: Any) -> str:
    has_sources = getattr(requirement, "source_dir", None)
    return os.path.realpath(requirement.unpacked_source_directory) if has_sources else ""


def _withdraw_all_but(*kept: str) -> None:
    for folder in set(_told.values()).difference(kept):
        early_look_ahead.withdraw(folder)
