"""Sources, environments and install commands for whole-package builds."""

from __future__ import annotations

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .contenders import Setup, find_tool, write_program
from .measure import usable_cores

HOST_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")


def source_archive(package: str, work: Path) -> Path:
    """Every build unpacks this afresh, so none finds another's objects."""
    path = Path(package).resolve()
    if path.is_file():
        return path
    if path.is_dir():
        with tarfile.open(work / "source.tar.gz", "w:gz", compresslevel=1) as archive:
            for entry in sorted(path.iterdir()):
                if entry.name not in (".git", "build") and not work.is_relative_to(entry):
                    archive.add(entry, f"source/{entry.name}")
        return work / "source.tar.gz"
    pinned = re.fullmatch(r"([A-Za-z0-9][\w.-]*)==[\w.+!-]+", package)
    if pinned is None:
        raise SystemExit(f"{package!r} is not a folder, an archive or NAME==VERSION")
    options = ["--no-deps", "--no-build-isolation", "--no-binary", pinned[1]]
    download = [sys.executable, "-m", "pip", "download", *options, "-d", str(work / "sdist")]
    if subprocess.run([*download, package], stdout=sys.stderr).returncode != 0:
        raise SystemExit(f"cannot download the source of {package}")
    return next((work / "sdist").iterdir())


def unpack(archive: Path, checkout: Path) -> None:
    """Makes `checkout` from an archive that holds one folder."""
    with tempfile.TemporaryDirectory(dir=checkout.parent) as folder:
        shutil.unpack_archive(archive, folder)
        entries = list(Path(folder).iterdir())
        if len(entries) != 1 or not entries[0].is_dir():
            raise SystemExit(f"{archive} does not hold exactly one folder")
        entries[0].rename(checkout)


def _link_entries(source: Path, destination: Path) -> None:
    for entry in source.iterdir():
        if not os.path.lexists(destination / entry.name):
            (destination / entry.name).symlink_to(entry)


def _copy_in_parallel(source: Path, destination: Path) -> None:
    """On a network file system, thousands of small files take long one by one."""
    files: list[tuple[str, str]] = []
    shutil.copytree(source, destination, copy_function=lambda old, new: files.append((old, new)))
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(lambda paths: shutil.copyfile(*paths), files))


def second_environment(folder: Path) -> str:
    """Makes a venv with this one's packages under other paths, and returns its Python.

    The packages are links, since a copy can take minutes. But torch's headers are new files, as
    after a real install, so that a cache which resolves links gains nothing by it.
    """
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    if (spec := importlib.util.find_spec("torch")) and spec.origin:
        torch = Path(spec.origin).parent
        _copy_in_parallel(torch / "include", packages / "torch" / "include")
        _link_entries(torch, packages / "torch")
    for entry in map(Path, sys.path):
        if entry.name in ("site-packages", "dist-packages") and entry.is_dir():
            _link_entries(entry, packages)
    return str(folder / "bin" / "python")


def install_command(installer: str, python: str, archive: Path, target: Path) -> list[str]:
    common = ["-v", "--no-build-isolation", "--no-deps", "--no-index", "--target", str(target)]
    if installer == "uv":
        # A cache of its own, or uv would not build at all.
        cache = str(target.parent / "tmp" / f"uv-{target.name}")
        tool = [find_tool("uv"), "pip", "install", "--python", python, "--cache-dir", cache]
    else:
        tool = [python, "-m", "pip", "install", "--no-cache-dir", "--disable-pip-version-check"]
        tool += ["--no-clean"] if target.name == "cold" else []  # The floor needs its objects.
    return [*tool, *common, str(archive)]


def environment_with_launcher(setup: Setup) -> dict[str, str]:
    """Puts the launcher before every compiler, with ninja or without.

    A build finds nvcc under CUDA_HOME, so the toolkit is mirrored by links around a stand-in.
    """
    env = dict(setup.env)
    if not setup.launcher:
        return env

    def stand_in(path: Path, compiler: str) -> str:
        # With the real PATH, nvcc's own calls of gcc are not wrapped again.
        line = (
            f"PATH={shlex.quote(setup.env['PATH'])} exec {shlex.join([*setup.launcher, compiler])}"
        )
        return str(write_program(path, f'#!/bin/sh\n{line} "$@"\n'))

    programs = setup.folder / "bin"
    pythons_own = [str(sysconfig.get_config_var(name)).split()[0] for name in ("CC", "CXX")]
    for name in {*HOST_COMPILERS, *map(os.path.basename, pythons_own)}:
        if compiler := shutil.which(name):
            stand_in(programs / name, compiler)
    for variable in ("CC", "CXX"):
        if compiler := shutil.which(env.get(variable, "")):
            env[variable] = stand_in(programs / os.path.basename(compiler), compiler)
    env["PATH"] = f"{programs}{os.pathsep}{env['PATH']}"

    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    toolkit = Path(env.get("CUDA_HOME") or env.get("CUDA_PATH") or Path(nvcc).parent.parent)
    if (toolkit / "bin" / "nvcc").exists():
        mirror = setup.folder / "cuda"
        stand_in(mirror / "bin" / "nvcc", str(toolkit / "bin" / "nvcc"))
        for entry in [*toolkit.iterdir(), *(toolkit / "bin").iterdir()]:
            link = mirror / entry.relative_to(toolkit)
            if not link.exists():
                link.symlink_to(entry)
        env["CUDA_HOME"] = str(mirror)
    return env
