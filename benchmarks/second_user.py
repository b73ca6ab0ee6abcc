"""Measures what a cache that one user filled is worth to another.

The second user gets only the cache, and has another home, checkout, temporary folder, venv and
locale. A project with a CMakeLists.txt and no Python packaging is built by CMake, others by pip.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from harness import contenders, installs
from harness.contenders import CACHES, Contender, Setup, find_tool
from harness.counts import take_counts
from harness.measure import measure
from harness.results import (
    Results,
    Run,
    add_output_options,
    markdown_row,
    markdown_table,
    work_folder,
)

DEFAULT = ("cubake", "ccache", "sccache")
HEAD = ("Contender", "User", "Wall s", "CPU s", "From the cache", "Compiles run")
HELP = """A contender is cubake, ccache or sccache, with variables and options as in compare.py.
For a pip package, ccache+floor fills the first user's cache with the objects of the contender
before it. With --parallel-variable, ccache and sccache build all extensions at once."""


@dataclass(frozen=True)
class User:
    #: Holds the venv and every checkout, at the same relative paths for both users.
    root: Path
    locale: str

    @cached_property
    def python(self) -> str:
        return installs.second_environment(self.root / "venv")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=HELP)
    parser.add_argument("project", help="a source folder, a source archive or NAME==VERSION")
    parser.add_argument(
        "contenders", nargs="*", type=Contender.parse, help=f"default: {' '.join(DEFAULT)}"
    )
    contenders.add_build_options(parser)
    add_output_options(parser)
    options = parser.parse_intermixed_args()
    options.contenders = options.contenders or [Contender.parse(name) for name in DEFAULT]
    for contender in options.contenders:
        if sum(tool in CACHES for tool in contender.tools) != 1:
            parser.error(f"{contender.name!r} does not name exactly one cache")
        if "floor" in contender.tools and "ccache" not in contender.tools:
            parser.error(f"{contender.name!r}: only ccache can be filled by the floor")
    if "floor" in options.contenders[0].tools:
        parser.error("the floor needs the objects of a contender before it")
    return options


def cache_of(contender: Contender) -> str:
    return next(tool for tool in contender.tools if tool in CACHES)


def carry_cache(cache: str, source: Path, destination: Path) -> None:
    if cache != "cubake":
        shutil.copytree(source / "cache", destination / "cache")
        return
    archive = str(source / "cubake.archive")
    for folder, action in ((source, ["export", "--last-build"]), (destination, ["import"])):
        env = {**os.environ, "CUBAKE_CACHE_DIR": str(folder / "cache")}
        argv = [find_tool("cubake"), "cache", *action, archive]
        subprocess.run(argv, env=env, stdout=sys.stderr, check=True)


def is_cmake_project(checkout: Path) -> bool:
    packaging = any((checkout / name).exists() for name in ("setup.py", "pyproject.toml"))
    return (checkout / "CMakeLists.txt").exists() and not packaging


def configure(setup: Setup, checkout: Path) -> None:
    """This is not measured, and its test compiles go through no cache."""
    argv = [find_tool("cmake"), "-B", "build", "-G", "Ninja"]
    argv += [f"-DCMAKE_BUILD_TYPE={setup.env.get('CMAKE_BUILD_TYPE', 'Release')}"]
    launcher = ";".join(setup.launcher)
    argv += [f"-DCMAKE_{name}_COMPILER_LAUNCHER={launcher}" for name in ("C", "CXX", "CUDA")]
    done = subprocess.run(argv, env=setup.env, cwd=checkout, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"CMake cannot configure the project:\n{done.stdout}{done.stderr}")


def build(
    contender: Contender, user: User, folder: Path, archive: Path, parallel_variable: str | None
) -> Run:
    checkout, cache = folder / "checkout", cache_of(contender)
    installs.unpack(archive, checkout)
    (folder / "home").mkdir()
    own = {"HOME": str(folder / "home"), "LANG": user.locale, "LC_ALL": user.locale}
    # Otherwise cubake goes on precompiling a checkout's headers while the next build is timed.
    own["CUBAKE_EXPECT_EDITS"] = "0"
    contender = replace(
        contender,
        tools=contender.tools + (("parallel",) if parallel_variable and cache != "cubake" else ()),
        variables={**own, **contender.variables},
        cubake_options=["--base-dir", str(checkout), *contender.cubake_options],
    )
    with contenders.set_up(contender, folder, parallel_variable, base_dir=user.root) as setup:
        if is_cmake_project(checkout):
            configure(setup, checkout)
            argv, env = [find_tool("cmake"), "--build", "build"], setup.env
        else:
            argv = installs.install_command("pip", user.python, checkout, folder / "installed")
            env = installs.environment_with_launcher(setup)
        measured = measure([*setup.prefix, *argv], env, folder / "build.log", cwd=checkout)
        return Run(contender.name, user.root.name, measured, asdict(take_counts(cache, setup)))


def row(run: Run, filled_by_floor: bool) -> str:
    if run.measured.status != 0:
        return markdown_row([run.contender, run.kind, "failed", "", "", ""])
    times = [f"{run.measured.wall_s:.1f}", f"{run.measured.cpu_s:.1f}"]
    ran = f"{run.summary['ran']}{' copied' if filled_by_floor else ''}"
    return markdown_row([run.contender, run.kind, *times, str(run.summary["cached"]), ran])


def main() -> int:
    options = parse_arguments()
    os.environ.update(options.env)
    os.environ["PATH"] += os.pathsep + os.path.dirname(sys.executable)  # For this venv's ninja.
    results = Results(options.json, contenders.check_tools(options.contenders))

    with work_folder(options.keep) as work:
        archive = installs.source_archive(options.project, work)
        first, second = User(work / "first", "C.UTF-8"), User(work / "second", "C")
        print(markdown_table(HEAD, []), flush=True)
        for index, contender in enumerate(options.contenders, 1):
            for user in (first, second):
                folder = contender.folder_in(user.root, index)
                folder.mkdir(parents=True)
                if user is second:
                    carry_cache(cache_of(contender), contender.folder_in(first.root, index), folder)
                    # What this user misses is really compiled.
                    tools = tuple(tool for tool in contender.tools if tool != "floor")
                    contender = replace(contender, tools=tools)
                run = build(contender, user, folder, archive, options.parallel_variable)
                results.add(run, folder / "build.log")
                print(row(run, "floor" in contender.tools), flush=True)
                if (missing := folder / "empty.o.log").exists():
                    print(f"The floor had no object for the files in {missing}.", file=sys.stderr)
                if run.measured.status != 0:
                    break
    print(results.footer())
    return results.status()


if __name__ == "__main__":
    sys.exit(main())
