"""The ways to build that are compared, each with private caches and settings."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .measure import usable_cores

TOOLS = ("plain", "threads", "parallel", "ccache", "sccache", "cubake", "floor")
CACHES = ("ccache", "sccache", "cubake")
HELP = """A contender is one of plain, threads, parallel, both (threads+parallel), ccache, sccache,
cubake and floor (compiles that cost nothing), or several joined by '+'. Variables and cubake's
options may follow: 'both MAX_JOBS=2', 'cubake --no-shortcuts'. Ratios are to the first. The floor
copies the objects that the contender before it built; ccache+floor fills its cache with them."""

FREE_COMPILE = """#!/bin/sh
for word; do
  case $previous in -o) output=$word;; -MF | --dependency-output) depfile=$word;; esac
  [ "$word" = -c ] && compiles=yes
  previous=$word
done
[ "$compiles" ] && [ "$output" ] || exec "$@"
[ "$depfile" ] && echo "$output:" > "$depfile"
case $output in /*) path=$output;; *) path=$PWD/$output;; esac
object=$(realpath -m "$path")
object={objects}/temp.${{object##*/temp.}}
[ -f "$object" ] || {{ echo "$output" >> {empty}.log; object={empty}; }}
exec cp "$object" "$output"
"""

SCCACHE_SETTINGS = """[cache.disk.preprocessor_cache_mode]
use_preprocessor_cache_mode = true
hash_working_directory = false
ignore_time_macros = true
"""


@dataclass(frozen=True)
class Contender:
    name: str
    tools: tuple[str, ...]
    variables: dict[str, str]
    cubake_options: list[str]

    @classmethod
    def parse(cls, text: str) -> Contender:
        first, *rest = shlex.split(text) or [""]
        tools = tuple(first.replace("both", "threads+parallel").split("+"))
        variables = [word for word in rest if re.match(r"\w+=", word)]
        options = [word for word in rest if word not in variables]
        if not set(tools) <= set(TOOLS) or (options and "cubake" not in tools):
            raise argparse.ArgumentTypeError(f"{text!r} is not a contender")
        return cls(text, tools, dict(word.split("=", 1) for word in variables), options)

    @property
    def caches(self) -> bool:
        return any(tool in CACHES for tool in self.tools)

    def folder_in(self, work: Path, index: int) -> Path:
        return work / "-".join([str(index), *re.findall(r"\w+", self.name)])


@dataclass
class Setup:
    folder: Path
    env: dict[str, str]
    #: Goes before the whole build.
    prefix: list[str] = field(default_factory=list)
    #: Goes before each compiler.
    launcher: list[str] = field(default_factory=list)

    def ask_cubake(self, *words: str) -> str:
        """Runs one of its subcommands on this contender's cache."""
        argv = [*self.prefix[:3], *words]
        return subprocess.run(argv, env=self.env, stdout=subprocess.PIPE, text=True).stdout

    def take_summary(self) -> Any:
        """What cubake said of the last run, or None."""
        path = self.folder / "summary.json"
        summary = json.loads(path.read_text()) if path.exists() else None
        path.unlink(missing_ok=True)
        return summary


def find_tool(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise SystemExit(f"{name} is not on PATH")
    return os.path.abspath(path)


def check_tools(contenders: list[Contender]) -> dict[str, str]:
    """Each needed cache's version. A missing one is better found before the first long build."""
    names = sorted({tool for each in contenders for tool in each.tools if tool in CACHES})
    return {
        name: subprocess.check_output([find_tool(name), "--version"], text=True).splitlines()[0]
        for name in names
    }


def variable(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--env", type=variable, action="append", default=[], metavar="NAME=VALUE", help="for all"
    )
    parser.add_argument(
        "--parallel-variable",
        metavar="NAME",
        help="the package's own variable for extensions at once, instead of build_ext's option",
    )


def write_program(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@contextlib.contextmanager
def _sccache_server(setup: Setup, base_dir: str) -> Iterator[None]:
    """A child of this process, not a daemon, so that its compiles are measured."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    (setup.folder / "sccache.toml").write_text(SCCACHE_SETTINGS)
    setup.env.update(
        SCCACHE_DIR=str(setup.folder / "cache"),
        SCCACHE_CONF=str(setup.folder / "sccache.toml"),
        SCCACHE_BASEDIRS=base_dir,
        SCCACHE_CACHE_SIZE="50G",
        SCCACHE_IDLE_TIMEOUT="0",
        SCCACHE_SERVER_PORT=str(address[1]),
    )
    sccache = find_tool("sccache")
    env = {**setup.env, "SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1"}
    server = subprocess.Popen([sccache], env=env, stdout=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 60
        while True:
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit("the sccache server did not start")
            with socket.socket() as client:
                if client.connect_ex(address) == 0:
                    break
            time.sleep(0.05)
        yield
    finally:
        if server.poll() is None:
            with (setup.folder / "sccache.log").open("w") as log:
                subprocess.run([sccache, "--stop-server"], env=setup.env, stdout=log, stderr=log)
        try:
            server.wait(timeout=15)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()


def _free_compiler(folder: Path) -> str:
    empty = str(folder / "empty.o")
    subprocess.run([find_tool("c++"), "-x", "c++", "-c", os.devnull, "-o", empty], check=True)
    places = {"empty": shlex.quote(empty), "objects": shlex.quote(str(folder.parent / "objects"))}
    return str(write_program(folder / "free", FREE_COMPILE.format(**places)))


def _keep_objects(folder: Path) -> None:
    """From a checkout or the folders that pip has left, for the floor."""
    for build in [*folder.glob("checkout/build/temp.*"), *folder.glob("tmp/*/build/temp.*")]:
        shutil.copytree(build, folder.parent / "objects" / build.name, dirs_exist_ok=True)


@contextlib.contextmanager
def set_up(
    contender: Contender,
    folder: Path,
    parallel_variable: str | None = None,
    base_dir: Path | None = None,
) -> Iterator[Setup]:
    """ccache and sccache ignore where `base_dir` is. By default, it is the temporary folder."""
    (folder / "tmp").mkdir(parents=True)
    foreign = ("CCACHE_", "SCCACHE_", "CUBAKE_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    # Without the last, torch puts any ccache that it finds before the compilers.
    env.update(TMPDIR=str(folder / "tmp"), TORCH_NO_COMPILER_WRAPPER="1")
    setup = Setup(folder, env)
    base = str(base_dir or folder / "tmp")
    tools, cores = contender.tools, usable_cores()
    if "threads" in tools:
        env["NVCC_APPEND_FLAGS"] = f"{env.get('NVCC_APPEND_FLAGS', '')} --threads {cores}".strip()
    if "parallel" in tools and parallel_variable:
        env[parallel_variable] = str(cores)
    elif "parallel" in tools:
        (folder / "parallel.cfg").write_text(f"[build_ext]\nparallel = {cores}\n")
        env["DIST_EXTRA_CONFIG"] = str(folder / "parallel.cfg")
    if "ccache" in tools:
        setup.launcher = [find_tool("ccache")]
        env.update(
            CCACHE_DIR=str(folder / "cache"),
            CCACHE_CONFIGPATH=os.devnull,
            CCACHE_BASEDIR=base,
            CCACHE_NOHASHDIR="1",
            CCACHE_MAXSIZE="50G",
            CCACHE_SLOPPINESS="include_file_ctime,include_file_mtime,locale,time_macros,random_seed",
        )
    if "floor" in tools and "ccache" in tools:
        env["CCACHE_PREFIX"] = _free_compiler(folder)
    elif "floor" in tools:
        setup.launcher = [_free_compiler(folder)]
    if "cubake" in tools:
        env["XDG_CONFIG_HOME"] = str(folder)
        places = ["--cache-dir", str(folder / "cache"), "--summary", str(folder / "summary.json")]
        setup.prefix = [find_tool("cubake"), *places, *contender.cubake_options, "--"]
    env.update(contender.variables)
    with contextlib.ExitStack() as servers:
        if "sccache" in tools:
            setup.launcher = [find_tool("sccache")]
            servers.enter_context(_sccache_server(setup, base))
        if "cubake" in tools:
            servers.callback(setup.ask_cubake, "background", "stop")
        yield setup
    _keep_objects(folder)
    shutil.rmtree(folder / "tmp", ignore_errors=True)
