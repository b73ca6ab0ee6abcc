"""Compares ways to build one package: wall time, CPU time, peak memory and use of the cores.

Builds use this Python and its torch, and install into folders of their own.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from harness import contenders, installs
from harness.contenders import Contender, Setup
from harness.measure import measure
from harness.results import Results, Run, add_output_options, work_folder

DEFAULT = ("plain", "threads", "parallel", "both", "ccache", "sccache", "cubake")
WARM = {"same": "warm, same venv", "pip": "warm, second venv", "uv": "warm, second venv, uv"}
NAMES = {**WARM, "cold": "cold", "after": "after another package"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=contenders.HELP)
    parser.add_argument("package", help="a source folder, a source archive or NAME==VERSION")
    parser.add_argument(
        "contenders", nargs="*", type=Contender.parse, help=f"default: {' '.join(DEFAULT)}"
    )
    contenders.add_build_options(parser)
    parser.add_argument(
        "--warm",
        choices=WARM,
        action="append",
        default=[],
        help="the caches and the floor install again: in the same venv, or a second by pip or uv",
    )
    parser.add_argument(
        "--after", metavar="PACKAGE", help="cubake installs again, with only this one in its cache"
    )
    add_output_options(parser)
    return parser.parse_intermixed_args()


def fill_cache_with(archive: Path, setup: Setup) -> None:
    """It also waits for the headers that the install leaves to the background."""
    setup.ask_cubake("cache", "clear")
    argv = installs.install_command("pip", sys.executable, archive, setup.folder / "other")
    with (setup.folder / "other.log").open("w") as log:
        subprocess.run([*setup.prefix, *argv], env=setup.env, stdout=log, stderr=log, check=True)
    (setup.folder / "other.json").write_text(setup.ask_cubake("report", "--json"))
    while "precompiling headers" in setup.ask_cubake("doctor"):
        time.sleep(2)


def main() -> int:
    options = parse_arguments()
    chosen = options.contenders or [Contender.parse(name) for name in DEFAULT]
    os.environ.update(options.env)
    os.environ["PATH"] += os.pathsep + os.path.dirname(sys.executable)  # For this venv's ninja.
    results = Results(options.json, contenders.check_tools(chosen))
    if "uv" in options.warm:
        contenders.find_tool("uv")

    with work_folder(options.keep) as work:
        archive = installs.source_archive(options.package, work)
        pythons = dict.fromkeys(("cold", "same", "after"), sys.executable)
        if options.after:
            (work / "other").mkdir()
            other = installs.source_archive(options.after, work / "other")
        if {"pip", "uv"} & set(options.warm):
            pythons.update(dict.fromkeys(("pip", "uv"), installs.second_environment(work / "venv")))
        for index, contender in enumerate(chosen, 1):
            folder = contender.folder_in(work, index)
            warm = options.warm if contender.caches or "floor" in contender.tools else []
            is_cubake = "cubake" in contender.tools
            after = ["after"] if is_cubake and options.after else []
            with contenders.set_up(contender, folder, options.parallel_variable) as setup:
                env = installs.environment_with_launcher(setup)
                for kind in dict.fromkeys(["cold", *warm, *after]):
                    if kind == "after":
                        fill_cache_with(other, setup)
                    installer = "uv" if kind == "uv" else "pip"
                    argv = installs.install_command(
                        installer, pythons[kind], archive, folder / kind
                    )
                    log = folder / f"{kind}.log"
                    measured = measure([*setup.prefix, *argv], env, log, cwd=folder)
                    if is_cubake:
                        log.with_suffix(".json").write_text(setup.ask_cubake("report", "--json"))
                    results.add(
                        Run(contender.name, NAMES[kind], measured, setup.take_summary()), log
                    )
    print(results.table())
    return results.status()


if __name__ == "__main__":
    sys.exit(main())
