"""Lets an isolated build import the torch that the package will run with, and no other."""

from __future__ import annotations

import contextlib
import fcntl
import fnmatch
import functools
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, NamedTuple, NoReturn

from . import IS_SECOND_RUN, build_notes, client
from .build_notes import folder_of_own_torch, version_in
from .installer import SUPPLY, Target, find_target
from .package_files import applies, excludes, on_torch, read_package

_PARTS_OF_TORCH = ("torch", "torchgen", "functorch", "nvidia", "triton")


class _Finder:
    """Finds top-level modules in the target's folders: all of them, or those that have a name."""

    def __init__(self, folders: list[str], names: Sequence[str] = ()) -> None:
        self._folders, self._names = folders, names

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_ours = path is None and (not self._names or name in self._names)
        spec = PathFinder.find_spec(name, self._folders) if is_ours else None
        if spec and name == "nvidia":
            # The build's own requirements may add to this package.
            places = (os.path.join(folder, name) for folder in (*self._folders, *sys.path))
            spec.submodule_search_locations = list(dict.fromkeys(filter(os.path.isdir, places)))
        return spec

    def find_distributions(self, context: Any = None) -> Iterable[Any]:
        """No other is shown, since its entry points would become part of the build."""
        if getattr(context, "name", None) not in self._names:
            return ()
        return PathFinder.find_distributions(type(context)(name=context.name, path=self._folders))


class _Choice(NamedTuple):
    folders: list[str]
    version: str
    place: str = ""
    doubt: str = ""  # A build requirement, which holds only if setup.py asks for another torch.


@functools.cache
def select() -> _Choice | None:
    """Call it before the first search for torch."""
    target = find_target()
    if target is None:
        return None
    # The target may have the library that reads requirements, if the build has not.
    borrowed = _Finder([target.site_packages])
    sys.meta_path.append(borrowed)
    try:
        choice = _choose(target)
    finally:
        sys.meta_path.remove(borrowed)
    if choice is not None:
        if not choice.doubt:
            client.say(f"building against torch {choice.version}, {choice.place}")
        sys.meta_path.insert(1, _Finder(choice.folders, _PARTS_OF_TORCH))
        sys.meta_path.append(_Finder(choice.folders))
        build_notes.add(choice.version)
    return choice


def replace_own_torch() -> None:
    """Links the installed torch into the throwaway environment, for a build that goes by paths."""
    own, target = folder_of_own_torch(), find_target()
    if not own or not target or not target.version or os.path.samefile(own, target.site_packages):
        return
    if version_in(own) == target.version or select() is None:
        return
    installed = os.path.dirname(target.torch_folder)
    for folder in (own, installed):
        for name in ("torch", *fnmatch.filter(os.listdir(folder), "torch-*.dist-info")):
            if folder == own:
                shutil.rmtree(os.path.join(own, name))
            else:
                os.symlink(os.path.join(installed, name), os.path.join(own, name))


def learn(name: str, requirements: Iterable[str]) -> None:
    """Keeps what a setup.py requires, which counts from the installer's next call on."""
    target = find_target()
    if target is None:
        return
    wishes = on_torch(requirements)
    with contextlib.suppress(OSError), open(_path_of_wishes(target), "w") as file:
        file.write("\n".join(wishes))
    choice = select()
    if choice and choice.doubt and not any(_excludes(text, target.version) for text in wishes):
        _refuse(name, choice.doubt, target.version)


def _path_of_wishes(target: Target) -> str:
    return os.path.join(client.LAUNCH_FOLDER, f"wishes-of-{_digest(target.package_folder)}")


def _choose(target: Target) -> _Choice | None:
    package = read_package(target.package_folder)
    to_run, is_known = package.to_run, not os.path.exists(f"{target.package_folder}/setup.py")
    with contextlib.suppress(OSError), open(_path_of_wishes(target)) as file:
        to_run, is_known = [*to_run, *file.read().splitlines()], True
    if target.skips_dependencies:
        to_run, is_known = [], True
    wishes = [text for text in (*target.wanted.splitlines(), *to_run) if applies(text)]
    is_replaced = bool(target.upgrades and wishes) or any(
        _excludes(text, target.version) for text in wishes if target.version
    )
    own = folder_of_own_torch()
    if target.version and (not is_replaced or IS_SECOND_RUN):
        folder = os.path.dirname(target.torch_folder)
        choice = _Choice([folder, target.site_packages], target.version, f"from {folder}")
    elif own and not any(_excludes(text, version_in(own), if_unknown=True) for text in wishes):
        # The installer took the newest for the build, and will do so again.
        choice = _Choice([own], version_in(own), "which is the build's own")
    elif wishes:
        folder = _install(wishes[0], target.python)
        choice = _Choice([folder], version_in(folder), "which this command will install")
    else:
        return None
    for requirement in package.to_build:
        if not _excludes(requirement, choice.version):
            continue
        if is_known or not own or choice.version != target.version:
            _refuse(package.name or "the package", requirement, choice.version)
        return _Choice([own], version_in(own), doubt=requirement)
    return choice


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
        f"{name} asks for {requirement.strip()}, but will run with torch {version}; name a torch "
        "that it takes in this command, or pass --no-build-isolation to build against this one"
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
                [SUPPLY, "install", requirement, python, folder], check=False
            ).returncode:
                raise SystemExit(f"cubake: cannot get {requirement}; install it first")
    return folder
