"""What cubake itself costs, measured with a compiler that does nothing.

That compiler is built with the tests (-DCUBAKE_TESTS=ON).
"""

from __future__ import annotations

import argparse
import os
import shlex
import statistics
import sys
from pathlib import Path

from harness.contenders import Contender, Setup, find_tool, set_up
from harness.measure import Measurement, measure
from harness.results import Results, Run, add_output_options, markdown_table, work_folder

TARGETS = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (80, 90)]


def write_commands(folder: Path, compiler: list[str], suffix: str, count: int) -> list[str]:
    for index in range(count):
        (folder / f"{index}{suffix}").write_text(f"// {index}\n")
    return [shlex.join([*compiler, "-c", f"{n}{suffix}", "-o", f"{n}.o"]) for n in range(count)]


def run(results: Results, name: str, kind: str, setup: Setup, argv: list[str]) -> Measurement:
    log = setup.folder / "log"
    measured = measure([*setup.prefix, *argv], setup.env, log, cwd=setup.folder, interval=0.5)
    results.add(Run(name, kind, measured, setup.take_summary()), log)
    if measured.status != 0:
        raise SystemExit(1)
    return measured


def cost_per_command(results: Results, work: Path, fakes: Path, count: int) -> str:
    """Commands run one after another, so every millisecond of delay shows."""
    rounds: dict[str, list[Measurement]] = {}
    for index, name in enumerate(("plain", "cubake --no-cache", "cubake") * 3):
        contender = Contender.parse(name)
        with set_up(contender, contender.folder_in(work, index)) as setup:
            commands = write_commands(setup.folder, [str(fakes / "gcc")], ".cpp", count)
            (setup.folder / "build.sh").write_text("\n".join(commands))
            for kind in ("cold", "again") if name == "cubake" else ("cold",):
                measured = run(results, name, kind, setup, ["sh", "-e", "build.sh"])
                rounds.setdefault(f"{name}, {kind}", []).append(measured)
    walls = {name: statistics.median(m.wall_s for m in each) for name, each in rounds.items()}
    cpus = {name: statistics.median(m.cpu_s for m in each) for name, each in rounds.items()}
    rows = [
        [name, *(f"{(of[name] - of['plain, cold']) / count * 1e3:.1f}" for of in (walls, cpus))]
        for name in list(rounds)[1:]
    ]
    return markdown_table(["Run", "Wall ms added per command", "CPU ms added"], rows)


def cost_of_size(
    results: Results, work: Path, compiler: list[str], suffix: str, counts: list[int]
) -> str:
    rows = []
    for count in counts:
        name = f"{count}{suffix}"
        with set_up(Contender.parse("cubake"), work / name) as setup:
            commands = write_commands(setup.folder, compiler, suffix, count)
            edges = [f"build {n}.o: run\n  line = {line}\n" for n, line in enumerate(commands)]
            manifest = "rule run\n  command = $line\n" + "".join(edges)
            (setup.folder / "build.ninja").write_text(manifest)
            measured = run(results, "cubake", name, setup, [find_tool("ninja")])
        done = results.runs[-1].summary["steps"]
        steps = done["run"] + done["cached"]
        engine = measured.peak_by_program.get("cubake", 0) / 2**20
        figures = (measured.wall_s, measured.cpu_s, measured.cpu_s / steps * 1e3, engine)
        rows.append([str(count), str(steps), *(f"{figure:.1f}" for figure in figures)])
    columns = ["Commands", "Steps", "Wall s", "CPU s", "CPU ms per step", "Engine's peak MB"]
    return markdown_table(columns, rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with bin/cubake and fakes/")
    parser.add_argument("--commands", type=int, default=200, help="for the time per command")
    parser.add_argument("--gcc", type=int, nargs="+", default=[2000, 20000], help="commands")
    parser.add_argument("--nvcc", type=int, nargs="+", default=[100, 1000], help="commands")
    add_output_options(parser)
    options = parser.parse_args()
    build = options.build.resolve()
    if not (build / "fakes" / "nvcc").exists():
        parser.error(f"{build} has no fakes/nvcc")
    os.environ["PATH"] = f"{build / 'bin'}{os.pathsep}{os.environ['PATH']}"
    results = Results(options.json, {})
    with work_folder(options.keep) as work:
        print(cost_per_command(results, work, build / "fakes", options.commands), end="\n\n")
        gcc, nvcc = [str(build / "fakes/gcc")], [str(build / "fakes/nvcc"), *TARGETS]
        print(cost_of_size(results, work, gcc, ".cpp", options.gcc), end="\n\n")
        print(cost_of_size(results, work, nvcc, ".cu", options.nvcc))
    print(results.footer())
    return 0


if __name__ == "__main__":
    sys.exit(main())
