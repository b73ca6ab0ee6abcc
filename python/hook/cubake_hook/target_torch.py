"""Lets an isolated build import the torch that the package will run with, and no other."""

from __future__ import annotations

import fcntl
import functools
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, NamedTuple, NoReturn

from . import build_notes, client
from .package_files import applies, excludes, on_torch, read_package

_SUPPLY = os.path.join(client.HELPERS_FOLDER, "cubake-supply")
_PARTS_OF_TORCH = ("torch", "torchgen", "functorch", "nvidia", "triton")


class _Target(NamedTuple):
    """As `cubake-supply target` prints it."""

    python: str
    site_packages: str
    torch_folder: str
    version: str
    wanted: str
    upgrades: str


class _Finder:
    """Finds top-level modules in the target's folders: all of them, or those that have a name."""

    def __init__(self, folders: list[str], names: Sequence[str] = ()) -> None:
        self._folders, self._names = folders, names

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_ours = path is None and (not self._names or name in self._names)
        return PathFinder.find_spec(name, self._folders) if is_ours else None

    def find_distributions(self, context: Any = None) -> Iterable[Any]:
        """No other is shown, since its entry points would become part of the build."""
        if getattr(context, "name", None) not in self._names:
            return ()
        return PathFinder.find_distributions(type(context)(name=context.name, path=self._folders))


_chosen_version = ""


@functools.cache
def select() -> None:
    """Call it before the first search for torch."""
    global _chosen_version
    fields = subprocess.run([_SUPPLY, "target"], capture_output=True, check=False).stdout.split(
        b"\0"
    )
    if len(fields) <= len(_Target._fields):
        return
    target = _Target(*map(os.fsdecode, fields[:-1]))
    # The target may have the library that reads requirements, if the build has not.
    borrowed = _Finder([target.site_packages])
    sys.meta_path.append(borrowed)
    try:
        folders, version = _choose(target)
    finally:
        sys.meta_path.remove(borrowed)
    if not folders:
        return
    _chosen_version = version
    sys.meta_path.insert(1, _Finder(folders, _PARTS_OF_TORCH))
    sys.meta_path.append(_Finder(folders))
    build_notes.add(read_package().name, version)


def check_requirements(name: str, requirements: Iterable[str]) -> None:
    for requirement in on_torch(requirements) if _chosen_version else ():
        if _excludes(requirement, _chosen_version):
            _refuse(name, requirement, _chosen_version)


def _choose(target: _Target) -> tuple[list[str], str]:
    package = read_package()
    own = next((path for path in sys.path if os.path.isfile(f"{path}/torch/version.py")), "")
    wishes = [text for text in (*target.wanted.splitlines(), *package.to_run) if applies(text)]
    is_replaced = (
        not target.version
        or bool(target.upgrades and wishes)
        or any(_excludes(text, target.version) for text in wishes)
    )
    if target.version and (not is_replaced or build_notes.IS_SECOND_RUN):
        folders, version = (
            [os.path.dirname(target.torch_folder), target.site_packages],
            target.version,
        )
        place = f"from {folders[0]}"
    elif own and not any(_excludes(text, _version_in(own), if_unknown=True) for text in wishes):
        # The installer took the newest for the build, and will do so again.
        folders, version, place = [own], _version_in(own), "which is the build's own"
    elif wishes:
        folders = [_install(wishes[0], target.python)]
        version, place = _version_in(folders[0]), "which this command will install"
    else:
        return [], ""
    for requirement in package.to_build:
        if _excludes(requirement, version):
            _refuse(package.name or "the package", requirement, version)
    client.say(f"building against torch {version}, {place}")
    return folders, version


def _excludes(requirement: str, version: str, if_unknown: bool = False) -> bool:
    try:
        return excludes(requirement, version)
    except ImportError:
        if not if_unknown:
            client.say(
                f"cannot tell whether torch {version} meets {requirement}; install packaging"
            )
        return if_unknown


def _refuse(name: str, requirement: str, version: str) -> NoReturn:
    text = (
        f"{name} asks for {requirement.strip()}, but will run with torch {version}; install a "
        "torch that it takes, or pass --no-build-isolation to build against this one"
    )
    client.note(text)
    raise SystemExit(f"cubake: {text}")


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _install(requirement: str, python: str) -> str:
    """An installer builds before it installs, so the builds get a copy until the launch ends."""
    home = os.path.join(client.LAUNCH_FOLDER, f"torch-{_digest(requirement + python)}")
    folder = os.path.join(home, "site-packages")
    os.makedirs(home, exist_ok=True)
    with open(os.path.join(home, "lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.isdir(folder):
            client.say(f"getting {requirement} for the build")
            if subprocess.run(
                [_SUPPLY, "install", requirement, python, folder], check=False
            ).returncode:
                raise SystemExit(f"cubake: cannot get {requirement}; install it first")
    return folder


def _version_in(folder: str) -> str:
    with open(os.path.join(folder, "torch", "version.py")) as file:
        return re.findall(r"__version__ = ['\"]([^'\"]+)", file.read())[0]  # type: ignore[no-any-return]
